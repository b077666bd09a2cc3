"""`selcp pool`: what do the checks of one model at several sites show together?"""

import sys
from argparse import Namespace

from selcp.cli.check import FAILED
from selcp.report.pool_folder import pool_folders


def main(arguments: Namespace) -> None:
    found = pool_folders(arguments.checks, arguments.output)
    print(found.summary(), f"See {arguments.output / 'report.html'}", sep="")
    if found.pool.judgement.fails:
        sys.exit(FAILED)
