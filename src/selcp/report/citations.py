"""The works that a methods section cites, numbered in the order in which it names them."""

import re

WORKS = {
    "conformal": "Vovk V, Gammerman A, Shafer G. Algorithmic Learning in a Random World. "
    "Springer, 2005",
    "selection": "Jin Y, Ren Z. J R Stat Soc B 2025;87:1239",
    "cross": "Vovk V. Ann Math Artif Intell 2015;74:9",
    "conditional": "Vovk V. Mach Learn 2013;92:349",
    "weighted": "Tibshirani RJ, Barber RF, Candès EJ, Ramdas A. NeurIPS 2019, arXiv:1904.06019",
    "hierarchical": "Lee Y, Barber RF, Willett R. Distribution-free inference with "
    "hierarchical data",
    "closed_test": "Vergouwe Y, et al. Stat Med 2017;36:4529",
    "learn_then_test": "Angelopoulos AN, et al. Ann Appl Stat 2025;19:1641",
    "imputation": "Bartlett JW, Seaman SR, White IR, Carpenter JR. Stat Methods Med Res "
    "2015;24:462",
    "rubin": "Barnard J, Rubin DB. Biometrika 1999;86:948",
    "hazards": "Grambsch PM, Therneau TM. Biometrika 1994;81:515",
    "sample_size": "Riley RD, et al. BMJ 2020;368:m441",
    "net_benefit": "Vickers AJ, Elkin EB. Med Decis Making 2006;26:565",
}
_MARK = re.compile(r"\0(\w+)\0")


def cite(work: str) -> str:
    """A mark that no user's text can hold, for `numbered` to replace."""
    return f"\0{work}\0"


def numbered(paragraphs: list[str]) -> tuple[list[str], list[str]]:
    """The paragraphs with each mark as in [2], and the list of references."""
    order = list(dict.fromkeys(_MARK.findall(" ".join(paragraphs))))
    marked = [_MARK.sub(lambda mark: f"[{order.index(mark[1]) + 1}]", text) for text in paragraphs]
    return marked, [WORKS[work] for work in order]
