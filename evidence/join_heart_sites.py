"""Join the four heart disease files into one table with a `site` column."""

import sys
from pathlib import Path

COLUMNS = "site,age,sex,cp,trestbps,chol,fbs,restecg,thalach,exang,oldpeak,slope,ca,thal,num"

folder, target = map(Path, sys.argv[1:])
rows = [
    f"{site},{line}"
    for site in ("cleveland", "hungarian", "switzerland", "va")
    for line in (folder / f"processed.{site}.data").read_text().split()
]
target.write_text("\n".join([COLUMNS, *rows, ""]))
