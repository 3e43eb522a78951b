"""Looking inside a running network: traces, diagnoses and gradients."""
