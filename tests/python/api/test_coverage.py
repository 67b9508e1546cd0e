"""A small, seeded coverage study. With 400 data sets a share has a standard error of 0.012."""

import pytest

from coverage_study import BY_CLUSTER, BY_ROW, Setting, coverage


@pytest.mark.parametrize("name", ["balanced", "weighted", BY_CLUSTER])
def test_intervals_cover(name):
    for metric, (covered, _) in coverage(Setting(name, 1200, 400)).items():
        assert 0.90 <= covered <= 0.985, metric


def test_resampling_the_rows_of_clusters_does_not():
    assert all(covered < 0.89 for covered, _ in coverage(Setting(BY_ROW, 600, 300)).values())


def test_the_product_warns_where_few_positives_make_it_miss():
    covered, warned = coverage(Setting("2% positives", 300, 200))["AUC"]
    assert covered < 0.91
    assert warned == 1
