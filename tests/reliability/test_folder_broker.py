"""The broker of the embedded default."""

from queue import Empty

import kombu
import pytest


@pytest.fixture
def queue(tmp_path):
    folders = {"data_folder_in": str(tmp_path), "data_folder_out": str(tmp_path)}
    transport = "gateway.site.folder_broker:Transport"
    with kombu.Connection(transport=transport, transport_options=folders) as connection:
        yield connection.SimpleQueue("work", no_ack=True)


def test_messages_arrive_once_and_in_order(queue, tmp_path):
    for number in range(20):
        queue.put(number)

    assert [queue.get_nowait().payload for _ in range(20)] == list(range(20))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("content", [b"", b'{"body": "ab', b"\xff\0\0"])
def test_a_damaged_message_is_dropped_and_the_next_arrives(queue, tmp_path, content):
    (tmp_path / "0_damaged.work.msg").write_bytes(content)
    queue.put("whole")

    assert queue.get_nowait().payload == "whole"
    with pytest.raises(Empty):
        queue.get_nowait()
