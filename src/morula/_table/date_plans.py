"""The plan for a column of dates."""

import numpy as np
import polars as pl

from morula._table.column_plan import ColumnPlan
from morula._table.dates import date_number_format, days_since_1970, infer_date_format, possible_date_formats
from morula._table.options import ColumnOptions
from morula._table.sample import ColumnSample
from morula._table.settings import ColumnSetting


def _clusters_on_dates(setting: ColumnSetting, options: ColumnOptions) -> bool:
    return setting.kind == "numeric" or setting.role == "fit" or options.as_of is not None


def parses_dates(setting: ColumnSetting, options: ColumnOptions) -> bool:
    return setting.role != "out" and (options.describe_dates or _clusters_on_dates(setting, options))


def plan_dates(plan: ColumnPlan, sample: ColumnSample, setting: ColumnSetting, options: ColumnOptions) -> ColumnPlan:
    """Dates are described, or clustered on as days if the user asks for that. Times of day are left out."""
    left_out = plan._replace(form="skip", kind="date")
    if not parses_dates(setting, options):
        return left_out
    is_required = setting.kind == "numeric" or setting.role == "fit"
    formats = [options.date_format] if options.date_format and is_required else _date_formats(sample, options)
    if len(formats) != 1:
        if is_required or (formats and options.as_of is not None):
            infer_date_format(sample.name, pl.Series(list(map(str, sample.counts))))  # which gives the error
        return left_out._replace(reason="day and month are unclear (see `date_format=`)" if formats else "")

    plan = plan._replace(form="numeric", kind="date", date_format=formats[0])
    if options.as_of is not None:
        return plan._replace(kind="numeric", as_of=options.as_of, reason=f"days before {options.as_of}")
    return plan if is_required else plan._replace(role="describe", reason="dates (see `as_of=`)")


def _date_formats(sample: ColumnSample, options: ColumnOptions) -> list[str]:
    """Those that the cells allow. The user's format settles a doubt, but another column may have its own."""
    if not sample.is_dates:
        form = date_number_format(sample.parsed.distinct, [*sample.name_words, "date"])
        return [form] if form else []
    formats = possible_date_formats(sample.words)
    given = options.date_format
    if given and len(formats) != 1 and not np.isnan(days_since_1970(sample.words, given)).all():
        return [given]
    return formats
