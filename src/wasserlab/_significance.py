"""The one place where a significance Z is put into words.

The thresholds are those of particle physics: Z = 3 is evidence, and Z = 5 is strong evidence, the
level of a discovery. They apply to Z as it is printed, with one decimal.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import inf

from ._remarks import Remarks, caution

HINT_Z, EVIDENCE_Z, STRONG_Z = 2.0, 3.0, 5.0
#: A Z beyond the toys is extrapolated from their tail. It is worded as evidence only if counting
#: the toys gives p ≤ 0.01, and as strong evidence only if counting them gives p ≤ 0.001.
EVIDENCE_TOYS, STRONG_TOYS = 99, 999


@dataclass(frozen=True)
class Verdict:
    """A significance in words. ``headline`` has no full stop, so that a caller can continue it."""

    #: "no evidence", "evidence", "strong evidence" or "inconclusive".
    verdict: str
    headline: str
    #: A sentence if the toys or the design kept the verdict down, and otherwise empty.
    cautions: Remarks = ()

    @property
    def found(self) -> bool:
        """Whether the verdict is evidence or strong evidence."""
        return self.verdict in ("evidence", "strong evidence")


def z_in_words(
    z: float,
    claim: str,
    *,
    toys: int | None = None,
    ceiling: float = inf,
    inconclusive: bool = False,
) -> Verdict:
    """Say how far the one-sided significance ``z`` supports a ``claim``.

    Parameters
    ----------
    claim : str
        The words that follow "evidence", such as "of a resonance".
    toys : int, optional
        The number of toys behind ``z``, if it comes from toys.
    ceiling : float
        The largest Z that samples of this size can give. A larger ``z`` is cut to it. If it is
        under 3, the test could never have found evidence, and is inconclusive.
    inconclusive : bool
        True if an assumption of the test is known to fail. The caller's own cautions say which.

    >>> z_in_words(2.96, "of a resonance").headline
    'Evidence of a resonance: Z = 3.0'
    >>> z_in_words(2.94, "of a resonance").headline
    'A hint of a resonance, short of evidence: Z = 2.9'
    >>> z_in_words(6.0, "of a difference", toys=10).verdict
    'inconclusive'
    """
    shown = round(float(min(z, ceiling)), 1) + 0.0  # Adding zero turns −0.0 into 0.0.
    level = (shown >= EVIDENCE_Z) + (shown >= STRONG_Z)
    cautions: Remarks = ()
    if round(ceiling, 1) < EVIDENCE_Z or (z >= ceiling and shown < STRONG_Z):
        inconclusive |= level == 0
        cautions += (
            caution(
                "few-members",
                "The samples have so few independent members that no difference, however large, can "
                f"give more than Z = {ceiling:z.1f}; a stronger claim needs more.",
            ),
        )
    if toys is not None and level and toys < EVIDENCE_TOYS:
        inconclusive = True
        cautions += (
            caution(
                "few-toys",
                f"With {toys} toys the smallest possible p-value is 1/{toys + 1}, which is too large "
                f"to support a claim; raise `toys` to at least {EVIDENCE_TOYS}.",
            ),
        )
    if inconclusive:
        return Verdict("inconclusive", f"Inconclusive, with no claim made {claim}", cautions)
    if toys is not None and level == 2 and toys < STRONG_TOYS:
        level = 1
        cautions += (
            caution(
                "few-toys",
                f"Z lies far beyond what {toys} toys can check, so it is not called strong evidence; "
                f"for that, raise `toys` to at least {STRONG_TOYS}.",
            ),
        )
    verdict = ("no evidence", "evidence", "strong evidence")[level]
    words = f"{verdict.capitalize()} {claim}"
    if HINT_Z <= shown < EVIDENCE_Z:
        words = f"A hint {claim}, short of evidence"
    return Verdict(verdict, f"{words}: Z = {shown:.1f}", cautions)
