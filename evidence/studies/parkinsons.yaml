data:
  path: ../data/parkinsons_updrs.data
  id: "subject#"
  outcome: total_UPDRS
  # Not motor_UPDRS, which is a part of the outcome.
  features: [age, sex, Jitter(%), Shimmer, NHR, HNR, RPDE, DFA, PPE]
split: {test: 0, folds: 10}
model: {shape: auto}
selection: {rule: top_share, share: 0.5}
subgroups: [sex]
replicates: {count: 100}
