"""Our generators inside Numba, pandas, scikit-learn and Dask."""

import pickle

import numpy as np
import pytest
import seedwell
from seedwell import ReuseError, default_rng

pytestmark = pytest.mark.frameworks


def test_numba_draws_from_one_copy_only(cursor, in_fork):
    import numba

    @numba.njit(nogil=True)
    def draw(rng):
        return rng.random(), rng.standard_normal(50).sum()

    assert draw(default_rng(1)) == draw(default_rng(1)) != draw(default_rng(2))
    assert draw(cursor().numpy())[0] == cursor().numpy().random()
    for rng in cursor().numpy(), default_rng(cursor()):
        draw(rng)

        def is_refused(source=rng):
            with pytest.raises(ReuseError):
                draw(source)

        in_fork(is_refused)
        is_refused(pickle.loads(pickle.dumps(rng)))
        draw(rng)


def test_pandas_samples_with_it(cursor):
    import pandas

    frame = pandas.DataFrame({"x": range(100), "group": [0, 1] * 50})

    def samples(rng):
        return [
            frame.sample(frac=1, random_state=rng).x.tolist(),
            frame.sample(30, replace=True, weights="group", random_state=rng).x.tolist(),
            frame.groupby("group").sample(3, random_state=rng).x.tolist(),
            rng.permutation(frame.x).tolist(),
        ]

    order, odd, groups, _ = drawn = samples(default_rng(cursor()))
    assert order == seedwell.Draw(42, 404).choose(100, n=100).tolist()
    assert all(x % 2 for x in odd) and [x % 2 for x in groups] == [0, 0, 0, 1, 1, 1]
    assert drawn == samples(default_rng(cursor()))


def test_scikit_learn_gives_each_fold_its_own_numbers_in_any_process(cursor):
    import joblib
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.model_selection import KFold, cross_validate

    x = default_rng(0).normal(size=(60, 3))

    def seeds_and_scores(jobs):
        model_numbers, fold_numbers = map(seedwell.RandomState, cursor().children(2))
        model = RandomForestRegressor(3, random_state=model_numbers)
        folds = KFold(7, shuffle=True, random_state=fold_numbers)
        with joblib.parallel_config("multiprocessing"):
            done = cross_validate(model, x, x.sum(1), cv=folds, n_jobs=jobs, return_estimator=True)
        return [fit[0].random_state for fit in done["estimator"]], done["test_score"].tolist()

    for jobs in 1, 2:
        seeds, scores = seeds_and_scores(jobs)
        assert len(set(seeds)) == 7 and (seeds, scores) == seeds_and_scores(jobs)
    assert seeds_and_scores(1) == seeds_and_scores(2)


def test_dask_arrays_draw_from_it(cursor):
    import dask.array

    for source in lambda: cursor().numpy(), lambda: default_rng(cursor()), lambda: default_rng(1):
        first, second = (dask.array.random.default_rng(source()) for _ in range(2))
        array = first.normal(size=4000, chunks=100)
        values = array.compute()
        assert len(np.unique(values)) == 4000 and np.array_equal(values, array.compute())
        assert np.array_equal(values, second.normal(size=4000, chunks=100).compute())
        order = first.permutation(50).compute().tolist()
        assert order != sorted(order) == list(range(50))
