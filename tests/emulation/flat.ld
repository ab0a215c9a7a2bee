SECTIONS {
    . = 0;
    .text : { *(.text*) }
    .rodata : { *(.rodata*) }
    /DISCARD/ : { *(.eh_frame) *(.comment) }
}
ASSERT(DEFINED(kernel) ? kernel == 0 : 1, "the kernel does not start its image")
