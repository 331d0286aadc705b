"""The ladder, the outcome and the earlier wave as sentences and as rows of text, for the terminal and the page."""

from morula._report.sections import ClusterChange, Outcome, Solution
from morula._report.summary import Summary
from morula._report.titles import brief
from morula._report.wording import p_text, percent

_SOURCE_SHARE = 0.2  # a cluster comes from those that give it at least this share of its rows
_NAME_LENGTH = 40
_MAX_OUTCOME_LEVELS = 4  # side by side


def solution_rows(summary: Summary) -> list[list[str]]:
    """With a header first."""
    rows = [["k", "log likelihood", "BIC", "AIC", "entropy", "smallest", "stability", "separation", "new cluster"]]
    for solution in summary.solutions:
        fit = [f"{figure:,.0f}" for figure in (solution.log_likelihood, solution.bic, solution.aic)]
        entropy, stability = ("" if one is None else f"{one:.2f}" for one in (solution.entropy, solution.stability))
        smallest = percent(solution.smallest_share)
        origin = _origin_text(summary, solution)
        rows.append([str(solution.k), *fit, entropy, smallest, stability, solution.separation, origin])
    return rows


def _origin_text(summary: Summary, solution: Solution) -> str:
    """Where the clusters that the solution before did not have got their rows, such as "4 from 0 and 2"."""
    flows = [flow for flow in summary.flows if flow.next_k == solution.k and flow.next_cluster >= flow.k]
    sources: dict[int, list[str]] = {}
    for flow in sorted(flows, key=lambda flow: (flow.next_cluster, -flow.share)):
        is_first = flow.next_cluster not in sources
        if is_first or flow.share >= _SOURCE_SHARE * solution.shares[flow.next_cluster]:
            sources.setdefault(flow.next_cluster, []).append(str(flow.cluster))
    return "; ".join(f"{number} from {' and '.join(own)}" for number, own in sources.items())


def outcome_sentence(outcome: Outcome) -> str:
    held_out = f"Among the {outcome.contrasts[0].overall.base:,} rows that did not steer the fit"
    if outcome.p_value is None:
        return f"{held_out}, too few are in each cluster to compare {outcome.title}."
    if not outcome.differs:
        return f"{held_out}, the clusters show no clear difference in {outcome.title} ({p_text(outcome.p_value)})."
    explained = f"they explain {percent(outcome.explained)} of its variance"
    return f"{held_out}, the clusters differ in {outcome.title} ({p_text(outcome.p_value)}): {explained}."


def outcome_rows(summary: Summary, outcome: Outcome) -> list[list[str]]:
    """With a header first. Of many levels, the commonest are shown."""
    commonest = sorted(outcome.contrasts, key=lambda contrast: -(contrast.overall.value or 0))[:_MAX_OUTCOME_LEVELS]
    contrasts = [contrast for contrast in outcome.contrasts if contrast in commonest]
    headings = ["average" if contrast.level is None else f"share of {contrast.level}" for contrast in contrasts]
    rows = [["cluster", "rows", *(f"{heading} (95% interval)" for heading in headings)]]
    for cluster in summary.clusters:
        estimates = [contrast.clusters[cluster.number] for contrast in contrasts]
        name = f"{cluster.number}  {brief(cluster.name, _NAME_LENGTH)}"
        rows.append([name, f"{estimates[0].base:,}", *(estimate.text for estimate in estimates)])
    rows.append(["all", f"{contrasts[0].overall.base:,}", *(contrast.overall.text for contrast in contrasts)])
    return rows


def size_change_text(change: ClusterChange) -> str:
    """Such as "grew from 20% to 31%"."""
    before, now = percent(change.share_before), percent(change.share_now)
    if change.status == "same":
        return f"about the same size ({before}, now {now})"
    return f"{'has gone,' if change.status == 'gone' else change.status} from {before} to {now}"
