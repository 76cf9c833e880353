"""The analyses that results offer: functions of an estimate, bound in `api.results`."""
