"""What `EvolvedClassifier` makes of series and images. Scores are percentages of the published test rows."""

import resource
from time import perf_counter

import grids_data
import numpy as np
from timing import show

from syntapse import EvolvedClassifier


def fitted(data, options, seconds, workers=1, **settings):
    """The mean accuracy, weights and seconds over the seeds, and each seed's accuracy."""
    X, y, X_test, y_test = data
    results = []
    for seed in options.seeds:
        start = perf_counter()
        model = EvolvedClassifier(seconds=seconds, n_jobs=options.workers or workers, random_state=seed, **settings)
        model.fit(X, y)
        taken = perf_counter() - start
        results.append((100 * model.score(X_test, y_test), model.n_weights_, taken))
    accuracy, weights, taken = np.mean(results, axis=0)
    return accuracy, f"{weights:,.0f}", taken, " ".join(f"{each:.1f}" for each, *_ in results)


def heading(*first):
    show(*first, "Accuracy", "Weights", "Seconds", "By seed")


def mnist1d(options):
    heading("Budget")
    for seconds in options.seconds or (10, 60):
        show(f"{seconds:g} s", *fitted(grids_data.mnist1d(), options, seconds))


def compact(options):
    heading("Budget", "Most weights")
    for seconds in options.seconds or (60,):
        for most in (None, 999):
            results = fitted(grids_data.mnist1d(), options, seconds, pick="compact", max_weights=most)
            show(f"{seconds:g} s", most or "any", *results)


def shuffled(options):
    """MNIST-1D with its columns in a random order, so that a convolution has nothing to find."""
    X, y, X_test, y_test = series = grids_data.mnist1d(shuffled=True)
    heading("Budget", "Grammar")
    for seconds in options.seconds or (10,):
        for grammar, data in (("grid", series), ("deep", (X[..., 0], y, X_test[..., 0], y_test))):
            show(f"{seconds:g} s", grammar, *fitted(data, options, seconds, grammar=grammar))


def minirocket(data, options):
    from aeon.classification.convolution_based import MiniRocketClassifier

    X, y, X_test, y_test = data
    models = (MiniRocketClassifier(random_state=seed).fit(X.swapaxes(1, 2), y) for seed in options.seeds)
    return 100 * np.mean([model.score(X_test.swapaxes(1, 2), y_test) for model in models])


def archive(options):
    heading("Budget", "Set", "Rows x steps x channels", "MiniRocket")
    for seconds in options.seconds or (30,):
        for title, names in (("tuned on", grids_data.TUNED_ON), ("not tuned on", grids_data.NOT_TUNED_ON)):
            scores = []
            for name in (name for name in names if name in (options.sets or names)):
                data = grids_data.archived(name)
                peer, ours = np.nan if options.alone else minirocket(data, options), fitted(data, options, seconds)
                scores.append((peer, ours[0]))
                show(f"{seconds:g} s", name, " x ".join(map(str, data[0].shape)), peer, *ours)
            if scores:
                show(f"{seconds:g} s", f"Mean, {title}", "", *np.mean(scores, axis=0))


def fashion(options):
    """Memory is the peak of this process, plus that of the largest worker for each worker."""
    heading("Budget", "GB")
    for seconds in options.seconds or (300,):
        results = fitted(grids_data.fashion(), options, seconds, workers=2)
        own, worker = (resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        show(f"{seconds:g} s", (own + (options.workers or 2) * worker) / 1e6, *results)
