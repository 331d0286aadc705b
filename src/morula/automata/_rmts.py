"""Sets of rule min terms (RMTs). The RMT of left, own and right states x, y, z is 100x + 10y + z."""

from itertools import product

from morula.errors import MorulaError

N_STATES = 10
N_STATE_PAIRS = N_STATES**2
N_RMTS = N_STATES**3

_STATES = range(N_STATES)


def rmt_states(rmt: int) -> tuple[int, int, int]:
    """The left, own and right states that an RMT spells."""
    left, rest = divmod(rmt, N_STATE_PAIRS)
    own, right = divmod(rest, N_STATES)
    return left, own, right


def _rmt(left: int, own: int, right: int) -> int:
    return N_STATE_PAIRS * left + N_STATES * own + right


def _check_index(index: int, count: int) -> None:
    if not 0 <= index < count:
        raise MorulaError(f"Expected a number from 0 to {count - 1}, not {index}.")


def sibling_rmts(index: int) -> list[int]:
    """List the ten RMTs that differ only in the right cell: the paper's Sibl_i.

    An RMT, or rule min term, is the states of a left cell, a cell and a right cell, read as a three-digit number.

    Parameters
    ----------
    index : int
        From 0 to 99. Its two digits are the states of the left and centre cells.

    Returns
    -------
    rmts : list of int
        Ten RMTs, in rising order.

    Examples
    --------
    >>> from morula.automata import sibling_rmts
    >>> sibling_rmts(12)
    [120, 121, 122, 123, 124, 125, 126, 127, 128, 129]
    """
    _check_index(index, N_STATE_PAIRS)
    left, own = divmod(index, N_STATES)
    return [_rmt(left, own, right) for right in _STATES]


def equivalent_rmts(index: int) -> list[int]:
    """List the ten RMTs that differ only in the left cell: the paper's Equi_i.

    An RMT, or rule min term, is the states of a left cell, a cell and a right cell, read as a three-digit number.

    Parameters
    ----------
    index : int
        From 0 to 99. Its two digits are the states of the centre and right cells.

    Returns
    -------
    rmts : list of int
        Ten RMTs, in rising order.

    Examples
    --------
    >>> from morula.automata import equivalent_rmts
    >>> equivalent_rmts(12)
    [12, 112, 212, 312, 412, 512, 612, 712, 812, 912]
    """
    _check_index(index, N_STATE_PAIRS)
    own, right = divmod(index, N_STATES)
    return [_rmt(left, own, right) for left in _STATES]


def self_equivalent_rmts(index: int) -> list[int]:
    """List the ten RMTs that differ only in the centre cell.

    An RMT, or rule min term, is the states of a left cell, a cell and a right cell, read as a three-digit number.

    Parameters
    ----------
    index : int
        From 0 to 99. Its two digits are the states of the left and right cells.

    Returns
    -------
    rmts : list of int
        Ten RMTs, in rising order.

    Examples
    --------
    >>> from morula.automata import self_equivalent_rmts
    >>> self_equivalent_rmts(12)
    [102, 112, 122, 132, 142, 152, 162, 172, 182, 192]
    """
    _check_index(index, N_STATE_PAIRS)
    left, right = divmod(index, N_STATES)
    return [_rmt(left, own, right) for own in _STATES]


def l_set(rmt: int) -> list[int]:
    """List the RMTs that have the same left cell as this one, and differ from it in both other cells.

    Parameters
    ----------
    rmt : int
        A rule min term from 0 to 999. Its three digits are the states of the left, centre and right cells.

    Returns
    -------
    rmts : list of int
        81 RMTs, in rising order.

    Examples
    --------
    >>> from morula.automata import l_set
    >>> rmts = l_set(301)
    >>> len(rmts), rmts[:3]
    (81, [310, 312, 313])
    """
    _check_index(rmt, N_RMTS)
    left, own, right = rmt_states(rmt)
    return [_rmt(left, y, z) for y, z in product(_states_other_than(own), _states_other_than(right))]


def r_set(rmt: int) -> list[int]:
    """List the RMTs that have the same right cell as this one, and differ from it in both other cells.

    Parameters
    ----------
    rmt : int
        A rule min term from 0 to 999. Its three digits are the states of the left, centre and right cells.

    Returns
    -------
    rmts : list of int
        81 RMTs, in rising order.

    Examples
    --------
    >>> from morula.automata import r_set
    >>> rmts = r_set(13)
    >>> len(rmts), rmts[:3]
    (81, [103, 123, 133])
    """
    _check_index(rmt, N_RMTS)
    left, own, right = rmt_states(rmt)
    return [_rmt(x, y, right) for x, y in product(_states_other_than(left), _states_other_than(own))]


def _states_other_than(state: int) -> list[int]:
    return [other for other in _STATES if other != state]
