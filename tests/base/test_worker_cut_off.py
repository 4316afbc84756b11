import pickle
import socket

import pytest

from orchestrator.base.worker import _answer

QUESTION = pickle.dumps((abs, (-1,)))


@pytest.mark.parametrize("sent", [0, len(QUESTION) // 2, len(QUESTION)])
def test_a_caller_that_dies_before_its_answer_makes_no_traceback(sent):
    ours, theirs = socket.socketpair()
    with ours:
        ours.sendall(QUESTION[:sent])
    descriptor = theirs.detach()
    _answer(descriptor)
    with pytest.raises(OSError, match="Bad file descriptor"):
        socket.socket(fileno=descriptor)
