"""What a reader says reaches the run as words, and steers nothing else."""

from andon.board.actions import Comment
from andon.core.components import aim_of


def test_a_file_s_name_cannot_say_where_work_restarts():
    assert aim_of("tester .:3")
    assert not aim_of(str(Comment("tester .", 3, False, "x = 1", "Rename it")))
