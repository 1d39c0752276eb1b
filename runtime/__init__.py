"""Job files, evidence, the decider, the scheduler, model clients, control and audit."""
