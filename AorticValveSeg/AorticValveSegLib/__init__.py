"""The logic and the panel of AorticValveSeg."""
