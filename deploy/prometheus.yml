rule_files:
  - alerts.yml

scrape_configs:
  - job_name: simcore
    scrape_interval: 1m
    authorization:
      credentials_file: simcore.key  # from: simrun admin key --role metrics
    static_configs:
      - targets: ["127.0.0.1:8000"]
