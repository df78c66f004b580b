"""Folders of labelled cases, for training and for evaluation."""
