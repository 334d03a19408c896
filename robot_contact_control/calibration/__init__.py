"""Identifying an arm from a contact-free log, and the motion that makes such a log."""
