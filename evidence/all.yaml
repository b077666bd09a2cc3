# config.yaml's Wisconsin study, and every other cohort.
also_run:
  - studies/wdbc.yaml
  - studies/wpbc.yaml
  - studies/mammography.yaml
  - studies/cervical.yaml
  - studies/dermatology.yaml
  - studies/ctg.yaml
  - studies/maternal.yaml
  - studies/parkinsons.yaml
  - studies/heart.yaml
  - studies/heart_cleveland.yaml
  - studies/heart_hungarian.yaml
  - studies/heart_switzerland.yaml
  - studies/heart_va.yaml
  - studies/rotterdam.yaml
  - studies/gbsg.yaml
  - studies/mgus2.yaml
  - studies/rotterdam_rfs.yaml
