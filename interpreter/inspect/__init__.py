"""Looking inside a network: traces, diagnoses, drawings and gradients."""
