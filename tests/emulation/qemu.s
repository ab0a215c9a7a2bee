// Makes the calls, then writes the listed segments to standard output. The addresses are those of qemu.py and memory.py.
        .set CALLS, 0x10000000
        .set DUMPS, 0x0f000000
        .set WRITEV, 66
        .set EXIT, 93

        mov x19, CALLS
next:   ldr x9, [x19], 8
        cbz x9, done
        ldp x0, x1, [x19], 16
        ldp x2, x3, [x19], 16
        ldr x4, [x19], 8
        blr x9
        b next

done:   mov x1, DUMPS                   // a count, and then each segment's address and length
        ldr x2, [x1], 8
        mov x0, 1
        mov x8, WRITEV
        svc 0
        mov x0, 0
        mov x8, EXIT
        svc 0
