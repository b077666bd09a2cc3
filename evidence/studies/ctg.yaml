data:
  path: ../data/CTG.xls
  sheet: Raw Data
  outcome: NSP
  labels: {1: normal, 2: suspect, 3: pathologic}
  event: [suspect, pathologic]
  # Not CLASS or its indicators, which give the outcome away, nor Width, which is Max - Min.
  features:
    [LB, AC, FM, UC, ASTV, MSTV, ALTV, MLTV, DL, DS, DP, Min, Max, Nmax, Nzeros, Mode, Mean,
     Median, Variance, Tendency]
split: {test: 0, folds: 10}
model: {shape: auto}
replicates: {count: 100}
