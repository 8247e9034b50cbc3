"""Quizzes whose questions edit their book, so that the answers cannot be remembered."""
