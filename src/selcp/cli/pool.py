"""`selcp pool`: what do the checks of one model at several sites show together?"""

import sys
from argparse import Namespace

from selcp.cli.check import FAILED
from selcp.report.pool_folder import pool_folders
from selcp.report.pool_page import pool_summary


def main(arguments: Namespace) -> None:
    found = pool_folders(arguments.checks, arguments.output)
    print(pool_summary(found), f"See {arguments.output / 'report.html'}", sep="")
    if found.needs_attention:
        sys.exit(FAILED)
