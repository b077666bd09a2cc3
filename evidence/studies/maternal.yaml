data:
  path: ../data/Maternal Health Risk Data Set.csv
  outcome: RiskLevel
  event: high risk
replicates: {count: 1000}
