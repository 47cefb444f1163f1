"""The models that one order trains on one snapshot, and what they do together."""

from collections.abc import Sequence
from typing import NamedTuple

from core.evaluation.voting import Voting
from core.training.bench import Bench
from core.training.evidence import MOST_FILMS, Evidence, gather, of_ensemble
from core.training.outcome import Outcome, together
from core.training.trainer import Trained


class Cohort(NamedTuple):
    members: Sequence[Trained]
    voting: Voting

    @property
    def test(self) -> Outcome:
        return together([each.test for each in self.members], self.voting)

    def evidence(self, bench: Bench, most: int = MOST_FILMS) -> list[Evidence]:
        """Each member's, and last that of them all. Empty if there is no test film."""
        if not (films := self.members[0].test.films):
            return []
        each = [gather(bench, member.classifier, films, most) for member in self.members]
        return [*each, of_ensemble(each, self.voting)]
