"""The arithmetic of UniMASO: scores, beams, consensus and memory, and our racing and final choice."""
