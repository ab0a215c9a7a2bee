# A ROM that goes from reset to 64-bit mode with AVX-512 on, makes the calls, and stops in the debugger.
# There is no interrupt table, so any fault ends the emulator. The addresses are those of bochs.py and memory.py.
        .intel_syntax noprefix
        .set ROM, 0xf0000
        .set PAGE_TABLES, 0x100000
        .set CALLS, 0x10000000
        .set STACK_TOP, 0x0f000000

        .code16
start:  mov eax, 0x40620                # CR4: PAE, OSFXSR, OSXMMEXCPT, OSXSAVE
        mov cr4, eax
        mov eax, PAGE_TABLES
        mov cr3, eax
        mov ecx, 0xc0000080             # EFER: long mode
        rdmsr
        or eax, 0x100
        wrmsr
        lgdt cs:[gdt_pointer]
        mov eax, 0x80010013             # CR0: paging, write protection, a real FPU, protected mode
        mov cr0, eax
        .byte 0x66, 0xea                # a far jump
        .long ROM + main
        .word 8

        .code64
main:   xor ecx, ecx
        xor edx, edx
        mov eax, 0xe7                   # XCR0: x87, SSE, AVX, masks and all of the 512-bit registers
        xsetbv
        mov esp, STACK_TOP
        mov ebx, CALLS
next:   mov rax, [rbx]
        test rax, rax
        jz done
        mov rdi, [rbx + 8]
        mov rsi, [rbx + 16]
        mov rdx, [rbx + 24]
        mov rcx, [rbx + 32]
        mov r8, [rbx + 40]
        call rax
        add rbx, 48
        jmp next
done:   xchg bx, bx                     # Bochs's breakpoint
        jmp done

gdt:    .quad 0, 0x00209b0000000000
gdt_pointer:
        .word 15
        .long ROM + gdt

        .org 0xfff0                     # where the CPU starts
        .byte 0xea
        .word start, ROM >> 4
        .org 0x10000
