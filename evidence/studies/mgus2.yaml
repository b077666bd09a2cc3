data:
  path: ../data/mgus2.csv
  id: id
  outcome: pstat
  event: 1
  time: ptime
  horizon: 120
  competing: {death: [1]}
  features: [age, sex, dxyr, hgb, creat, mspike]
  missing: impute
selection: {rule: threshold, value: 0.064}  # the cohort's own risk, as selcp init drafts it
split: {test: 0, folds: 10}
model: {shape: auto}
replicates: {count: 100}
