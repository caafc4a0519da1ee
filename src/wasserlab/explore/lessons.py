"""The chapters, and the questions that presets pose. The lecture guide's table is made from these."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Chapter(NamedTuple):
    """A page's name, its notebook, and what the overview says of it."""

    label: str
    notebook: str
    summary: str


CHAPTERS = {
    "transport": Chapter(
        "Transport",
        "01_wasserstein",
        "The distance between two clouds is the work of moving one onto the other.",
    ),
    "estimators": Chapter(
        "Estimators",
        "02_estimators",
        "A kernel turns that distance into a similarity. Too few slices bias it.",
    ),
    "landmarks": Chapter(
        "Landmarks",
        "03_landmarks",
        "A few well-placed clouds can stand in for all the others.",
    ),
    "anomalies": Chapter(
        "Anomalies",
        "04_anomalies",
        "Rank jets or patients by how far they lie from the rest.",
    ),
    "topics": Chapter(
        "Topics",
        "05_topics",
        "With no reference sample, use the two jets of each event to unmix a signal.",
    ),
    "two-sample": Chapter(
        "Two-sample",
        "06_two_sample_test",
        "With a reference, learn the ratio of data to reference, and get a p-value.",
    ),
    "negative-weights": Chapter(
        "Negative weights",
        "07_negative_weights",
        "Learn that ratio even when a simulation's weights take it below zero.",
    ),
    "your-data": Chapter(
        "Your data",
        "04_anomalies",
        "Upload a table or cytometry files, and leave with a ranking or a p-value.",
    ),
}


@dataclass(frozen=True)
class Lesson:
    """A preset, whose title must not give its answer away. ``minute`` is its place in the lecture.

    An address names it by its place among its page's lessons, so add new ones last.
    """

    page: str
    minute: int | None
    title: str
    question: str
    answer: str
    settings: dict[str, Any] = field(default_factory=dict)


_HEIGHTS = (0.3, 0.9, 1.0, 0.5, -0.3, -0.9, -1.0, -0.5)
# A ring, and a slanted line whose points have the ring's heights.
_SAME_HEIGHTS = (
    *zip((-1.0, -1.5, -2.3, -2.9, -3.0, -2.5, -1.7, -1.1), _HEIGHTS, strict=True),
    *((round(2 + y, 1), y) for y in _HEIGHTS),
)

LESSONS = (
    Lesson(
        "transport",
        3,
        "Can two routes cross?",
        "Drag a point, and move μ along the plan. Can two routes cross? Can two green discs collide?",
        "Routes can cross, as several do in the next question, because squaring favours two middling "
        "trips over a short and a long one. Discs never meet on the way: if they did, "
        "swapping their destinations would cost less.",
    ),
    Lesson(
        "transport",
        6,
        "Are the shadows far apart?",
        "The clouds are far apart. Are their shadows on the vertical slice far apart too?",
        "No. Both clouds have the same heights, so at 90° the quantile functions coincide and the "
        "cost is zero. Turn the angle and they part, which is why many slices are averaged.",
        {"angle": 90, "slices": 1, "places": _SAME_HEIGHTS},
    ),
    Lesson(
        "transport",
        9,
        "What turns QCD into a top?",
        "What has to move to turn an ordinary (QCD) jet into the jet of a top quark?",
        "The momentum of the single core flows out to three prongs, one for each quark from the "
        "top's decay. Move μ along the plan to watch it.",
        {"data": "jets", "time": 0.5, "angle": 0},
    ),
    Lesson(
        "transport",
        None,
        "Is a blurred plan cheaper?",
        "Entropic blur rewards a plan for spreading its weight. Does the plan get cheaper or dearer?",
        "Dearer: each point sends its weight along many routes, and no plan can beat the exact one. "
        "In return the blurred plan is quick to compute and changes smoothly.",
        {"blur": 2, "time": 0.5},
    ),
    Lesson(
        "estimators",
        12,
        "Is the plug-in unbiased?",
        "The mean cost of random slices is an unbiased estimate of SW₂². Is exp(−γ·mean) unbiased?",
        "No. The exponential bends upwards, so low costs raise it more than high costs lower it. "
        "The plug-in's running mean settles above the true value.",
    ),
    Lesson(
        "estimators",
        15,
        "Is unbiased always better?",
        "Is an unbiased estimator always the better one?",
        "No. Its mean of thousands of trials is right, where the plug-in's is not. But one trial's "
        "spread dwarfs the kernel itself, and nearly half of its estimates fall outside [0, 1].",
        {"estimator": "geometric", "slices": 2},
    ),
    Lesson(
        "estimators",
        None,
        "What does centring cost?",
        "Expanding the series around the slices' own mean tames its noise. What does that cost?",
        "It is no longer unbiased. The centre and the terms come from the same slices, so they are "
        "not independent, and the running mean misses the true value.",
        {"estimator": "same"},
    ),
    Lesson(
        "estimators",
        17,
        "What if the angles are even?",
        "Take 32 slices. What if they are spread evenly, and not drawn independently?",
        "Bias and spread both all but vanish: each histogram shrinks to a spike at the true value. "
        "Choose independent directions, and the spread returns. So does a bias, too small to see "
        "on these axes: read it in the page's sentence.",
        {"directions": "auto", "slices": 32},
    ),
    Lesson(
        "landmarks",
        19,
        "Do the cells weigh the same?",
        "Press Play. Once the landmarks have settled, does each cell hold the same share of points?",
        "No. The inner cells are several times heavier than the outer ones. So equal weights give "
        "the wrong mean, and more landmarks do not cure it, while cell weights keep getting better.",
        {"landmarks": 64},
    ),
    Lesson(
        "landmarks",
        23,
        "Are eight landmarks enough?",
        "Can eight landmarks stand for 600 jets?",
        "Largely. Each is the average of a group of jets, and they already give the Gram matrix "
        "its broad shape. Under a wide kernel, every jet closely resembles at least one of them.",
        {"view": "jets", "landmarks": 8},
    ),
    Lesson(
        "landmarks",
        None,
        "What if the kernel is narrow?",
        "The kernel is now much narrower. Are eight landmarks still enough?",
        "No. Each jet now resembles only its close neighbours, and most are near no landmark. Even "
        "the best possible matrix of rank 8 is poor.",
        {"view": "jets", "landmarks": 8, "gamma": 20},
    ),
    Lesson(
        "anomalies",
        26,
        "Who is missed?",
        "Will the top jets form an island of their own? Click a false alarm, and read its mass.",
        "No. They share the sparse edge of the map with heavy QCD jets, which are just as rare and "
        "so become the false alarms.",
        {"colour": "calls"},
    ),
    Lesson(
        "anomalies",
        None,
        "Is one slice enough?",
        "Each patient has seven markers. Can one random direction tell the ill from the healthy?",
        "Poorly: an illness shows only if it moves cells along that one direction. Add slices, and "
        "the ROC curves rise.",
        {"data": "cohort", "slices": 1, "colour": "calls"},
    ),
    Lesson(
        "anomalies",
        30,
        "What does a wide kernel flag?",
        "The SVM's kernel is now wider than the whole sample. Which jets does it call odd? Click "
        "a false alarm at each end of the map.",
        "Those at both ends of the sample: the lightest QCD jets as well as heavy ones. Most tops "
        "are missed, and its ROC curve falls far below that of the jet mass alone.",
        {"detector": "one-class SVM", "gamma": 0.02, "colour": "calls"},
    ),
    Lesson(
        "anomalies",
        None,
        "What does a cut do to mass?",
        "Loosen the cut until it keeps everything, and tighten it again. What happens to the masses "
        "of the QCD jets that pass?",
        "The k-NN score is mostly mass, so its cut pushes QCD into a bump that slides under the "
        "tops. The decorrelated cut leaves the QCD shape alone, and the tops stand out from it.",
        {"view": "mass"},
    ),
    Lesson(
        "anomalies",
        None,
        "Are the map's clumps real?",
        "At a perplexity of 2, the map falls into many tiny clumps. Are they kinds of jet? Raise "
        "the perplexity, and watch the ROC curves too.",
        "No. Each jet attends to only about two neighbours, so t-SNE tears a smooth sample apart. "
        "The clumps merge as the perplexity rises. No score changes, since none uses the map.",
        {"perplexity": 2},
    ),
    Lesson(
        "anomalies",
        None,
        "Is one neighbour enough?",
        "One jet in five is a top, and each jet is scored by its nearest neighbour alone. Will a "
        "larger k do better or worse?",
        "Better at first, because common anomalies are each other's nearest neighbours. The gain "
        "ends near k = 5 here, and a very large k does worse again: it only asks who is far out.",
        {"k": 1, "fraction": 0.2},
    ),
    Lesson(
        "topics",
        33,
        "Can you see one in 200?",
        "One event in 200 is signal. Can you see it in the histogram?",
        "Hardly. But pairing jets from different events predicts the background, and the excess "
        "over that prediction stands out as two spots, near the new particles' masses of 100 and "
        "500 GeV. Stray radiation in the jet, and the wide bins, lift the lower peak a little.",
        {"fraction": 0.005},
    ),
    Lesson(
        "topics",
        37,
        "What if there is no signal?",
        "There is no signal at all. What does the fit return?",
        "Three topics and a ROC curve, as always. Only the search, which allows for all the windows "
        "that it tried, can say that there is no evidence.",
        {"fraction": 0},
    ),
    Lesson(
        "topics",
        None,
        "Do the bins matter?",
        "The signal is again one event in 200, but the bins are 100 GeV wide. Is it still found?",
        "No, although 50 bins gave strong evidence. A wide bin adds background to the narrow peaks, "
        "and no more signal.",
        {"fraction": 0.005, "bins": 10},
    ),
    Lesson(
        "topics",
        None,
        "Is a scan worth its price?",
        "The search is repeated in about 30 windows of the dijet mass, and must pay for each. Is "
        "that worth it? Try several experiments.",
        "Usually. The best window drops four fifths of the background, and paying for the scan "
        "takes less than one unit from a high Z. With no signal, it takes all that luck gave.",
        {"view": "scan", "fraction": 0.003},
    ),
    Lesson(
        "two-sample",
        40,
        "Is a bump a discovery?",
        "The learned ratio has bumps. Is that a discovery?",
        "No. A flexible model fits noise too. Toys with no signal often give as large a t, so the "
        "p-value is not small.",
        {"fraction": 0, "gamma": 1000, "landmarks": 100, "ridge": 1e-7},
    ),
    Lesson(
        "two-sample",
        None,
        "Can ten events be noticed?",
        "Can ten extra events among 2,000 be noticed?",
        "Sometimes, if they fall where the reference expects almost none. Repeat the experiment to "
        "see how much luck decides.",
        {"signal": "tail", "fraction": 0.005, "experiment": 6},
    ),
    Lesson(
        "two-sample",
        None,
        "Will a wide kernel find it?",
        "The peak is plain to the eye. Will a very wide kernel find it?",
        "Barely. The learned ratio cannot bend that sharply, so it sees only that there are a few "
        "more events in all. This is why the package combines several widths by default.",
        {"gamma": 0.5},
    ),
    Lesson(
        "two-sample",
        None,
        "What if the scale is wrong?",
        "There is no signal, but the detector reads every x 15% too high. What will the test say?",
        "It finds evidence. The data really do differ from the reference, and the test cannot know "
        "that the cause is dull. Now declare an uncertainty on the scale.",
        {"fraction": 0, "shift": 0.15},
    ),
    Lesson(
        "two-sample",
        None,
        "What if the test is told?",
        "The test is told that the scale is known only to 10%. Does the false discovery survive?",
        "No. The test fits the scale, and what remains is noise. Add a signal, and it is still "
        "found, because no change of scale can make a peak.",
        {"fraction": 0, "shift": 0.15, "uncertainty": 0.1},
    ),
    Lesson(
        "two-sample",
        None,
        "Do useless columns do harm?",
        "The peak is plain in x. Ten columns of pure noise are added. Will the test still find it?",
        "The kernel alone will not, because its distances are now mostly noise. The default test "
        "also views one column at a time, and so finds the peak and says where it is.",
        {"view": "noise", "fraction": 0.07},
    ),
    Lesson(
        "negative-weights",
        None,
        "What if no weight is negative?",
        "With no negative weights, how do the signed and the plain estimator differ?",
        "Not at all: the signed mixture has no negative part to fit, and is the plain classifier.",
        {"fraction": 0},
    ),
    Lesson(
        "negative-weights",
        None,
        "What if the sum stays positive?",
        "A fifth of the events weigh −1, but the density stays positive. Does the plain one fail?",
        "No. Negative weights alone only add noise. The plain classifier fails once the ratio "
        "itself goes below zero, which an exponential cannot follow.",
        {"fraction": 0.2},
    ),
    Lesson(
        "negative-weights",
        44,
        "Just drop the signs?",
        "Can we simply ignore the sign of each weight?",
        "No. The classifier then learns the ratio to another density, with a peak where the target "
        "has its negative core, and it fails the closure.",
        {"baseline": "absolute"},
    ),
    Lesson(
        "your-data",
        47,
        "Is the first rank evidence?",
        "Press “Try a synthetic table”, then “Run”. One cloud has the smallest p-value. Is that "
        "evidence that it is anomalous?",
        "No. With no reference, a p-value is only a rank, and some cloud always comes first.",
        {"task": "scan"},
    ),
    Lesson(
        "your-data",
        None,
        "Who is who?",
        "Press “Try a synthetic study”, which has two tubes a person. Why must the comparison be "
        "told the subject of each?",
        "Two tubes of one person are nearly the same evidence twice. Counted as two people, they "
        "make any two groups of people seem to differ.",
        {"task": "compare"},
    ),
    Lesson(
        "your-data",
        None,
        "Why transform channels?",
        "Why transform and standardise the channels before measuring distances?",
        "Raw brightness spans several powers of ten, so the brightest channel would decide every "
        "distance by itself. Left on automatic, FCS files get normal scores, which do both.",
        {"arcsinh": 150, "standardize": True},
    ),
    Lesson(
        "your-data",
        None,
        "Why align jets?",
        "Why align jets before measuring distances?",
        "Where a jet points, and how it is turned, say nothing about what made it. Unaligned, those "
        "would be most of the distance.",
        {"jets": True},
    ),
)


def lessons_of(page: str) -> list[Lesson]:
    """Return a page's lessons, in the order of its buttons."""
    return [each for each in LESSONS if each.page == page]


def lecture_table() -> str:
    """Return the table of ``docs/lecture.md``, which a test holds to this."""
    rows = [
        f"| {each.minute} | {CHAPTERS[each.page].label} | **{each.title}** | {each.question} "
        f"| {each.answer} |"
        for each in LESSONS
        if each.minute is not None
    ]
    return "\n".join(["| Minute | Page | Press | Ask the room | Answer |", "|---" * 5 + "|", *rows])
