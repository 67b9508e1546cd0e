"""Two processes over gloo on loopback each get the report of both."""

import datetime
import os

import pytest

import bulkmetrics as bm
from conftest import peer

torch = peer("torch")
peer("torchmetrics")


def check_uneven_ranks(rank, preds, target):
    metrics = bm.torch.Metrics("roc_auc,f1")
    whole = bm.evaluate(label=target, score=preds, metrics="roc_auc,f1").to_flat(True)
    for cut in (70, 0, 101):
        own = torch.arange(101)[cut:] if rank else torch.arange(cut)
        for part in own.split(16) if len(own) else ():
            metrics.update(preds[part], target[part])
        assert metrics.report().to_flat(True) == pytest.approx(whole)
        if rank == 1:  # The other rank must not answer from its last report.
            metrics.update(preds[:5], target[:5])
        assert metrics.report().get("f1").rows == 106
        metrics.reset()


def check_padding_of_sampler(rank, preds, target):
    from bulkmetrics.torch import _share

    expected = bm.metrics.roc_auc_score(target, preds)
    for _share._MAX_WAITING_BATCHES in (1024, 2):
        metrics = bm.torch.Metrics("roc_auc")
        for part in torch.tensor(list(torch.utils.data.DistributedSampler(target, 2, rank))).split(
            8
        ):
            metrics.update(preds[part], target[part], id=part)
        metrics.persistent(True)
        states = [metrics.state_dict()]
        assert metrics.report().get("roc_auc").rows == 101
        assert metrics.compute()["roc_auc"].item() == pytest.approx(expected)
    torch.distributed.broadcast_object_list(states)
    metrics.load_state_dict(states[0])
    with pytest.raises(bm.InputError, match="several ranks loaded the rows of one"):
        metrics.compute()


def check_errors(rank, preds, target):
    metrics = bm.torch.Metrics("roc_auc")
    with pytest.raises(bm.InputError, match="no rows"):
        metrics.compute()
    for faulty in (0, 1):
        for _ in range(2):  # The first batch is checked at once, and a later one with the rest.
            metrics.update(preds * (torch.nan if rank == faulty else 1), target)
            with pytest.raises(bm.InputError, match="missing") as caught:
                metrics.compute()
            assert f"rank {faulty}" in caught.value.__notes__[-1]
            metrics.update(preds, target)
        metrics.reset()
    metrics.update(preds, target, **({"weight": preds} if rank else {}))
    with pytest.raises(bm.InputError, match="weight"):
        metrics.compute()
    metrics.reset()
    metrics(preds, target, **({"wieght": preds} if rank else {}))
    with pytest.raises(TypeError, match="wieght"):
        metrics.compute()


def run_rank(rank, store):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    timeout = datetime.timedelta(seconds=120)
    torch.distributed.init_process_group("gloo", f"file://{store}", timeout, 2, rank)
    torch.manual_seed(0)
    target = torch.randint(0, 2, (101,))
    preds = (torch.randn(101) + target).sigmoid()
    for check in (check_uneven_ranks, check_padding_of_sampler, check_errors):
        check(rank, preds, target)
    torch.distributed.destroy_process_group()


def test_every_rank_gets_the_report_of_all(tmp_path):
    torch.multiprocessing.spawn(run_rank, (tmp_path / "store",), nprocs=2)
