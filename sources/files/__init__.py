"""Turns the files that traders have into facts. `staging.stage_files` is the way in.

A file passes through these folders in turn, and `readers` picks its way:

    formats/    from a path to lines of cells: archives, CSV, JSON, HTML, Parquet, spreadsheets
    cells/      from one cell to a number, a time, a side or a heading
    tables/     from lines to rows whose cells go by role; `layouts.toml` lists the odd exports
    market/     from rows to bars and ticks
    trades/     from rows to fills, whether a row is one fill or a whole trade
    freqtrade/  its backtest results and its database, which are no tables
    merging/    what is settled across a whole file, or between files and a desk
"""
