"""Reporting style: adjusting for it, and testing what that assumes."""
