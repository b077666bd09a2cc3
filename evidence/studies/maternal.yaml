data:
  path: ../data/Maternal Health Risk Data Set.csv
  outcome: RiskLevel
  event: high risk
  duplicates: one_patient  # 562 of the 1,014 rows are copies
split: {test: 0, folds: 10}
model: {shape: auto}
replicates: {count: 100}
