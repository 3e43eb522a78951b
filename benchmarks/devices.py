"""Exported C beside emlearn's, for the same dense networks: time here, and flash and instructions on a Cortex-M4.

python benchmarks/devices.py

It needs cc, gcc-arm-none-eabi, libnewlib-arm-none-eabi and qemu-system-arm. Flash leaves out the C library for both.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import emlearn
import numpy as np
from emlearn import net as emlearn_net
from timing import joined, named, network, show

from syntapse import load_grammar

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import cortex_m

NETWORKS = [(2, 3, 3), (4, 8, 3), (13, 16, 3), (30, 32, 16, 4), (64, 24, 10), (64, 128, 64, 10)]
ROWS = 64
INCLUDE = f"-I{emlearn.includedir}"
ENTRY = "void entry(const float *x, float *y)"
ON_THIS_MACHINE = """
#include <time.h>
static double cost(void) {
    double best = 1e30;
    for (int round = 0; round < 30; round++) {
        const clock_t start = clock();
        long passes = 0;
        for (; clock() - start < CLOCKS_PER_SEC / 200; passes += 20) for (int k = 0; k < 20; k++) pass();
        const double each = 1e9 * (clock() - start) / CLOCKS_PER_SEC / passes / ROWS;
        best = each < best ? each : best;
    }
    return best;
}"""
ON_THE_BOARD = """
static double cost(void) {
    volatile unsigned long *const systick = (volatile unsigned long *)0xE000E010;
    systick[1] = 0xFFFFFF, systick[2] = 0, systick[0] = 5;
    pass();
    return (0x1000000 - systick[2]) * 40.0 / ROWS; /* it counts down at 25 MHz */
}"""


def dense_network(widths):
    body = joined("seq", [f"n({width}, relu)" for width in widths[1:-1]])
    return network(load_grammar("deep"), f"i o f adam(0.01) train(32, constant) phased(s t z_a) {body}", widths)


def sources(net, widths):
    """Our C and emlearn's, each of which defines `entry`."""
    state = net.state()
    weights, biases = (np.concatenate([state[f"n.{each}"], state[f"o.{each}"]]) for each in ("weight", "bias"))
    parts = np.split(weights, np.cumsum(np.multiply(widths[:-1], widths[1:]))[:-1])
    matrices = [part.reshape(columns, -1).T for part, columns in zip(parts, widths[1:], strict=True)]
    layers = ["relu"] * (len(widths) - 2) + ["softmax"], matrices, np.split(biases, np.cumsum(widths[1:-1]))
    theirs = emlearn_net.c_generate_net_loadable(*layers, "m")
    return [
        f"{net.to_c('m')}\n{ENTRY} {{ m_predict(x, y); }}\n",
        f"{theirs}\n{ENTRY} {{ eml_net_predict_proba(&m, x, {widths[0]}, y, {widths[-1]}); }}\n",
    ]


def driver(X, outputs, cost):
    """Prints the cost of a row, and then all outputs."""
    return f"""#include <stdio.h>
#define ROWS {len(X)}
{ENTRY};
static const float rows[] = {{{", ".join(map(str, X.ravel()))}}};
static float y[ROWS * {outputs}];
static void pass(void) {{ for (int k = 0; k < ROWS; k++) entry(rows + k * {X.shape[1]}, y + k * {outputs}); }}
{cost}
int main(void) {{
    printf("%g ", cost());
    for (int k = 0; k < ROWS * {outputs}; k++) printf("%g ", y[k]);
    return 0;
}}
"""


def measure(source, X, expected, folder):
    def cost(printed):
        first, *outputs = map(float, printed.split())
        np.testing.assert_allclose(outputs, expected.ravel(), atol=1e-4)
        return first

    (model := folder / "model.c").write_text(source)
    (main := folder / "main.c").write_text(driver(X, expected.shape[1], ON_THIS_MACHINE))
    figures = []
    for flags in (["-O2"], ["-O3", "-march=native"]):
        subprocess.run(["cc", *flags, INCLUDE, model, main, "-lm", "-o", folder / "main"], check=True)
        figures.append(cost(subprocess.check_output(folder / "main")))
    main.write_text(driver(X, expected.shape[1], ON_THE_BOARD))
    figures.append(cortex_m.sizes(model, "-Os", INCLUDE)[0])
    return figures + [round(cost(cortex_m.run([model, main], level, INCLUDE))) for level in ("-Os", "-O2")]


def main():
    print("Each cell is Syntapse's figure, and then emlearn's.\n")
    columns = ["ns, -O2", "ns, -O3 -march=native", "flash, -Os", "instructions, -Os", "instructions, -O2"]
    show("network", "weights", *columns)
    show(*["---"] * 7)
    for widths in NETWORKS:
        net, X = dense_network(widths), np.random.default_rng(0).standard_normal((ROWS, widths[0]), np.float32)
        with TemporaryDirectory() as folder:
            ours, theirs = (measure(each, X, net.predict(X), Path(folder)) for each in sources(net, widths))
        cells = [f"{one:,.0f} / {other:,.0f}" for one, other in zip(ours, theirs, strict=True)]
        show(named(widths), f"{net.weights:,}", *cells)


if __name__ == "__main__":
    main()
