"""Builds C programs for a Cortex-M4, and runs them on QEMU's model of Arm's MPS2 board."""

import shutil
import subprocess

AVAILABLE = bool(shutil.which("arm-none-eabi-gcc") and shutil.which("qemu-system-arm"))
COMPILER = ["arm-none-eabi-gcc", "-std=c99", "-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"]
STARTUP = """
void _start(void);
static void reset(void) {
    *(volatile unsigned long *)0xE000ED88 |= 0xFul << 20; /* turns the FPU on */
    __asm__ volatile("dsb; isb");
    _start();
}
__attribute__((section(".vectors"), used))
static const struct { unsigned long stack; void (*reset)(void); } vectors = {0x20400000, reset};
"""


def _call(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, timeout=120)
    assert done.returncode == 0, done.stderr[:3000]
    return done.stdout


def run(sources, *flags):
    """What the program prints. The board's clock advances by a nanosecond for each instruction."""
    folder = sources[0].parent
    (startup := folder / "startup.c").write_text(STARTUP)
    linking = ["--specs=rdimon.specs", "-Wl,--section-start=.vectors=0", "-lm"]
    _call(*COMPILER, *flags, *sources, startup, *linking, "-o", program := folder / "program.elf")
    board = ["-M", "mps2-an386", "-icount", "shift=0", "-semihosting", "-nic", "none"]
    quiet = ["-display", "none", "-monitor", "none", "-serial", "none"]
    return _call("qemu-system-arm", *board, *quiet, "-kernel", program)


def sizes(source, *flags):
    """The bytes of flash, and of static RAM, that the function `entry` needs, without the C library."""
    sections = ["-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections,--entry=entry"]
    alone = ["-nostdlib", "-Wl,--unresolved-symbols=ignore-all"]
    _call(*COMPILER, *flags, *sections, *alone, source, "-o", program := source.with_suffix(".elf"))
    code, data, zeros = map(int, _call("arm-none-eabi-size", program).splitlines()[1].split()[:3])
    return code + data, data + zeros
