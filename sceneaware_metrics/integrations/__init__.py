"""Adapters for other toolkits: `sed_eval` and `torchmetrics`. Import the one that you need."""
