data:
  path: ../data/parkinsons_updrs.data
  id: "subject#"
  outcome: total_UPDRS
  # Not motor_UPDRS, which is a part of the outcome.
  features: [age, sex, Jitter(%), Shimmer, NHR, HNR, RPDE, DFA, PPE]
split: {test: 8, train: 0.35}  # 42 patients: most must calibrate for any interval to be bounded
selection: {rule: top_share, share: 0.5}
subgroups: [sex]
replicates: {count: 1000}
