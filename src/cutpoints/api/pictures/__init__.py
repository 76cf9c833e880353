"""The pictures that results offer: functions of an estimate, bound in `api.plots`."""
