"""What operators do to Redis under a running detector."""

import math
import re

import pytest

from streamdedup import Detector, ServiceError, Settings
from tests.rig import servers
from tests.rig.proxy import Proxy
from tests.rig.workers import Rig
from tests.texts import EXAMPLE_FEED, ROOT, made_up

pytestmark = pytest.mark.extended


def patiently(detector, articles):
    """As the worker calls it: again after a ServiceError, and after no other."""
    for _ in range(3):
        try:
            return detector.process_batch(articles)
        except ServiceError as error:
            failure = error
    raise failure


def test_a_failover_behind_one_address():
    with (
        servers.Redis("--repl-diskless-sync-delay", "0") as old,
        servers.Redis("--replicaof", "127.0.0.1", old.port) as new,
        Proxy(old.port) as proxy,
        Detector(Settings(store=f"redis://{proxy.address}")) as detector,
    ):
        detector.process(made_up(1))
        servers.wait_for(lambda: new.client.dbsize() == old.client.dbsize())
        new.client.replicaof("no", "one")
        old.client.replicaof("127.0.0.1", new.port)  # it keeps its connections, but is read-only
        proxy.target = new.port
        assert patiently(detector, [made_up(1, 1)])[0].duplicate_of == "1-0"


def test_a_shard_is_added_to_a_cluster():
    def everyone(*command):
        for node in (added, *nodes):
            node.client.execute_command("CLUSTER", *command)

    with (
        servers.redis_cluster() as nodes,
        servers.ClusterNode() as added,
        Detector(Settings(store=f"redis+cluster://{nodes[0].address}")) as detector,
    ):
        detector.process_batch(map(made_up, range(100)))
        added.meet(nodes[0])
        for node in (added, *nodes):
            servers.wait_for(lambda node=node: len(node.client.cluster("nodes")) == 4)
        servers.wait_for(lambda: added.client.cluster("info")["cluster_state"] == "ok")
        source = nodes[1].client
        source_id, added_id = (c.execute_command("CLUSTER", "MYID") for c in (source, added.client))
        slots = {source.execute_command("CLUSTER", "KEYSLOT", key) for key in source.keys("*")}
        for copy, slot in enumerate(slots, 1):
            added.client.execute_command("CLUSTER", "SETSLOT", slot, "IMPORTING", source_id)
            source.execute_command("CLUSTER", "SETSLOT", slot, "MIGRATING", added_id)
            keys = source.execute_command("CLUSTER", "GETKEYSINSLOT", slot, 10**6)
            source.migrate("127.0.0.1", added.port, keys, 0, 5000)
            copies = [made_up(story, copy) for story in range(100)]
            with pytest.raises(ServiceError):
                detector.process_batch(copies)
            everyone("SETSLOT", slot, "NODE", added_id)
            assert {event.copies for event in patiently(detector, copies)} == {copy + 1}
        assert added.client.dbsize() > 0


def test_a_server_that_reports_no_memory_figure(brokers, redis_server):
    def without_it(reply):
        return reply.replace(b"used_memory:", b"other_thing:")

    with (
        Proxy(redis_server.port, without_it) as proxy,
        Rig(brokers, f"redis://{proxy.address}") as rig,
    ):
        worker = rig.start_worker()
        rig.send([made_up(1)])
        assert (len(rig.events(1)), worker.metric("store_size_bytes")) == (1, 0)
        assert math.isnan(worker.metric("store_fullness_ratio"))


@pytest.mark.parametrize("program", ["redis-server", "redis-server-6.2"])
def test_the_documented_acl_serves_a_cluster(cli, program):
    [rules] = re.findall(r"`(~NAMESPACE[^`]+)`", (ROOT / "docs/stores.md").read_text())
    user = ("--user", "dedup", "on", ">pw", *rules.replace("NAMESPACE", "streamdedup").split())
    with servers.redis_cluster(*user, program=program) as nodes:
        store = ("--store", f"redis+cluster://dedup:pw@{nodes[0].address}")
        assert len(cli("scan", EXAMPLE_FEED, *store).events) == 12
        cli("forget", "post-7", *store)
        assert re.search(r"articles +11\n.*size_bytes +[1-9]", cli("stats", *store).stdout, re.S)
