"""Sentences and rows of text that the terminal, the page and the workbook share."""

from morula._report.inference import MIN_BASE
from morula._report.sections import ClusterChange, Contrast, Described, Solution
from morula._report.summary import MIN_FAIRLY_STABLE_JACCARD, MIN_STABLE_JACCARD, Summary
from morula._report.titles import TINY_LENGTH, distinct_briefs
from morula._report.wording import counted, p_text, percent, stability_text
from morula._table.numbers import looks_like_number

_SOURCE_SHARE = 0.2  # a cluster comes from those that give it at least this share of its rows

SOLUTION_HEADINGS = ["k", "log likelihood", "BIC", "AIC", "entropy", "smallest", "stability", "separation"]


def solution_cells(solution: Solution) -> list[str]:
    fit = [f"{figure:,.0f}" for figure in (solution.log_likelihood, solution.bic, solution.aic)]
    entropy = "" if solution.entropy is None else f"{solution.entropy:.2f}"
    stability = "" if solution.stability is None else stability_text(solution.stability)
    return [str(solution.k), *fit, entropy, percent(solution.smallest_share), stability, solution.separation]


def origin_text(summary: Summary, solution: Solution) -> str:
    """Where the clusters that the solution before did not have got their rows, such as "4 from 0 and 2"."""
    flows = [flow for flow in summary.flows if flow.next_k == solution.k and flow.next_cluster >= flow.k]
    sources: dict[int, list[str]] = {}
    for flow in sorted(flows, key=lambda flow: (flow.next_cluster, -flow.share)):
        is_first = flow.next_cluster not in sources
        if is_first or flow.share >= _SOURCE_SHARE * solution.shares[flow.next_cluster]:
            sources.setdefault(flow.next_cluster, []).append(str(flow.cluster))
    return "; ".join(f"{number} from {' and '.join(own)}" for number, own in sources.items())


def choice_of_k(summary: Summary) -> str:
    """Empty where there was no choice to make."""
    if summary.edits or summary.is_explained or summary.wave:
        return ""
    if not summary.is_k_chosen:
        return f"k = {summary.k} was given, and not chosen from the data."
    if summary.is_arbitrary:
        return "The table shows no cluster structure, so no number of clusters is better than another."
    if summary.curve and summary.curve.runner_up:
        return f"k = {summary.k} is a suggestion; the runner-up is {summary.curve.runner_up}."
    return f"k = {summary.k} is a suggestion."


def difference_sentence(summary: Summary, described: Described) -> str:
    is_outcome = described is summary.outcome
    n_rows = counted(described.contrasts[0].overall.base, "row")
    start = f"Among the {n_rows} that did not steer the fit, the" if is_outcome else "The"
    if described.p_value is None:
        return f"{start} clusters have too few answers to compare in {described.title}."
    if not described.differs:
        return f"{start} clusters show no clear difference in {described.title} ({p_text(described.p_value)})."
    explained = f"they explain {percent(described.explained)} of its variance"
    return f"{start} clusters differ in {described.title} ({p_text(described.p_value)}): {explained}."


def commonest_contrasts(described: Described, most: int) -> list[Contrast]:
    """In their own order."""
    commonest = sorted(described.contrasts, key=lambda contrast: -(contrast.overall.value or 0))[:most]
    return [contrast for contrast in described.contrasts if contrast in commonest]


def contrast_headings(contrasts: list[Contrast]) -> list[str]:
    """With what stands in brackets. Of several shares, the first says it for all."""
    if contrasts[0].statistic != "share":
        headings = {"mean": "average (95% interval)", "median": "median (middle half)"}
        return [headings[contrast.statistic] for contrast in contrasts]
    levels = distinct_briefs([contrast.level or "" for contrast in contrasts], TINY_LENGTH)
    first, *others = (f"value {level}" if looks_like_number(level) else level for level in levels)
    return [f"{first} (95% interval)", *others]


def size_change_text(change: ClusterChange) -> str:
    """Such as "grew from 20% to 31%"."""
    before, now = percent(change.share_before), percent(change.share_now)
    if change.status == "same":
        return f"about the same size ({before}, now {now})"
    return f"{'has gone,' if change.status == 'gone' else change.status} from {before} to {now}"


def method_sentences(summary: Summary) -> list[str]:
    """How to read the figures. Each is there only if it applies."""
    sentences = [
        "A share or an average is of the rows that answered, and the base is their number. "
        f"There is no figure from a base under {MIN_BASE}, unless that is the whole cluster."
    ]
    if summary.weighted:
        sentences.append("Figures use the row weights. Intervals and tests rest on effective bases.")
    if summary.sampled_rows:
        sentences.append(sample_sentence(summary.sampled_rows))
    if summary.quantile_rows:
        sentences.append(f"Medians and quartiles are from a sample of {summary.quantile_rows:,} rows.")
    if any(cluster.stability is not None for cluster in summary.clusters):
        sentences.append(
            "Stability is a cluster's mean overlap (Jaccard) with its best match in six fresh runs on half of the "
            f"rows: stable from {MIN_STABLE_JACCARD:.2f}, and unstable below {MIN_FAIRLY_STABLE_JACCARD:.2f}."
        )
    return sentences


def sample_sentence(n_rows: int) -> str:
    return f"The search used a sample of {n_rows:,} rows; all rows were labelled and counted."
