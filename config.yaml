name: wisconsin  # outputs go to results/<name>/
seed: 123  # fixes the split, the tie-breaks and the replicates

data:  # Breast Cancer Wisconsin (Original); resources/wisconsin/README.md has the credit
  url: https://archive.ics.uci.edu/static/public/15/breast+cancer+wisconsin+original.zip  # or path
  member: breast-cancer-wisconsin.data  # the table inside the zip
  sha256: 402c585309c399237740f635ef9919dc512cca12cbeb20de5e563a4593f22b64  # a match in resources/ is the cache
  columns:  # the file has no header
    [id, clump_thickness, cell_size_uniformity, cell_shape_uniformity, marginal_adhesion,
     epithelial_cell_size, bare_nuclei, bland_chromatin, normal_nucleoli, mitoses, class]
  id: id  # all rows of a patient stay in one part
  outcome: class  # what is predicted
  labels: {2: benign, 4: malignant}  # names for the outcome's values
  event: malignant  # the outcome whose risk selects patients
  features:  # what the predictor sees
    [clump_thickness, cell_size_uniformity, cell_shape_uniformity, marginal_adhesion,
     epithelial_cell_size, bare_nuclei, bland_chromatin, normal_nucleoli, mitoses]
  missing: drop  # or impute

split:  # drawn by the seed
  test: 100  # patients: a count, a share, or counts by label
  train: 0.6  # share of the rest; the others calibrate

pca:  # null gives the predictor the standardised features
  components: 2  # how many to keep
  fit_on: train  # all also shows it the test rows

risk:  # the paper's separate logistic fit; without this block, the risk is the model's own
  predictors: [clump_thickness, marginal_adhesion, bare_nuclei, bland_chromatin]  # the paper's four

selection:  # who counts as high risk
  rule: threshold  # or top_k, top_share, tiers, sensitivity
  value: 0.5  # selects this risk or more

model:  # the predictor behind the sets
  kind: kde  # or logistic, sklearn, column
  bandwidth: 0.35  # or cv
  scaling: fixed  # sqrt_n divides the bandwidth by the root of each class's size

conformal:  # every method runs with every score; the first of each is the study's answer
  alpha: 0.1  # the share of sets that may miss
  methods: [guarded, selective, split, class_conditional, selective_class, full]  # whom to calibrate on
  scores: [posterior, density]  # what makes a label look strange
  smoothing: false  # true breaks tied scores at random
  quantile: exact  # interpolated replays the paper, with no guarantee

replicates:  # each redraws the split and refits everything
  count: 1000  # 0 turns them off
  batch_size: 250  # replicates in one job

report:  # report.html
  patients: true  # shows single patients, which suits public data only

also_run: [resources/studies/paper.yaml]  # more study files, in the same run
