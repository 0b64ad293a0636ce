from zoneinfo import ZoneInfo

import pytest

from hotstove.schemas.times import to_iso

BERLIN = ZoneInfo("Europe/Berlin")


def ticks(*times, heading="time"):
    return f"{heading};price\n" + "".join(f"{time};{n}\n" for n, time in enumerate(times, 1))


@pytest.mark.parametrize(
    "written",
    [
        "2024-03-14T15:30:00Z",
        "2024-03-14 21:00:00+05:30",
        "2024-03-14 10:30:00 -0500",
        "2024-03-14 15:30:00 UTC",
        "2024/3/14 15:30",
        "2024.03.14 15:30:00.000",
        "14.03.2024 16:30:00.000 GMT+0100",
        "14/03/2024, 15:30",
        "3/14/2024 3:30 PM",
        "3/14/24 3:30:00 pm",
        "14-Mar-24 15:30",
        "Mar 14, 2024 15:30",
        "March 14th, 2024 at 3:30 p.m.",
        "Thu, 14 Mar 2024 15:30:00 GMT",
        "Thu Mar 14 2024 16:30:00 GMT+0100 (Central European Standard Time)",
        "15:30 2024-03-14",
        "20240314 153000",
        "20240314153000",
        "202403141530",
        "1710430200",
        "1710430200.0",
        "1.7104302E+12",
        "1,710,430,200,000",
        "1710430200000000",
        "45365.6458333",
    ],
)
def test_usual_spellings(folder, written):
    assert folder.read(ticks(written)).times == ["2024-03-14T15:30:00Z"]


@pytest.mark.parametrize(
    "written",
    ["2024-03-14 25:00", "2024-03-14 15:30 XYZ", "2024-03-14 15", "13/13/2024 1:00", "12", "-5"],
)
def test_what_is_no_time_is_refused(folder, written):
    assert "line 3" in folder.refusal(ticks("2024-03-14 15:30", written))


def test_midnight_and_noon_on_the_twelve_hour_clock(folder):
    read = folder.read(ticks("2024-03-14 12-AM", "2024-03-14 12-PM"))
    assert read.times == ["2024-03-14T00:00:00Z", "2024-03-14T12:00:00Z"]


def test_a_date_and_a_time_in_two_columns(folder):
    read = folder.read("<DATE>,<TIME>,<LAST>\n20240314,500,1\n20240314,153000,2\n")
    assert read.times == ["2024-03-14T00:05:00Z", "2024-03-14T15:30:00Z"]


def test_the_last_row_can_settle_day_against_month(folder):
    doubtful = ["01/02/2024 10:00"] * 500
    assert folder.read(ticks(*doubtful, "13/02/2024 10:00")).times[0][:10] == "2024-02-01"
    assert folder.read(ticks(*doubtful, "01/13/2024 10:00")).times[0][:10] == "2024-01-02"


def test_dates_that_fit_both_orders_need_the_name_or_the_flag(folder):
    content = ticks("01/02/2024 10:00", "05/02/2024 10:00")
    assert "line 2" in folder.refusal(content)
    assert "--dates day-first or --dates month-first" in folder.refusal(content, "BTCUSD-2024.csv")
    assert folder.read(content, "BTCUSD-2024-02.csv").times[1][:10] == "2024-02-05"
    assert folder.read(content, dates="month-first").times[1][:10] == "2024-05-02"


def test_hourly_bars_settle_it_by_running_from_one_day_into_the_next(folder):
    rows = [f"0{day}/02/2024 {hour}:00,10" for day in (1, 2) for hour in range(24)]
    read = folder.read("\n".join(["time,close", *rows]))
    assert to_iso(read.file.last) == "2024-02-02T23:00:00Z"


def test_a_file_that_changes_its_order_is_refused(folder):
    refusal = folder.refusal(ticks("13/02/2024 10:00", "02/14/2024 10:00"))
    assert "line 3: '02/14/2024 10:00' is not a day-first time" in refusal


def test_a_short_year_may_stand_first(folder):
    content = ticks("21-07-04 10:00")
    assert "--dates year-first" in folder.refusal(content)
    assert folder.read(content, dates="year-first").times == ["2021-07-04T10:00:00Z"]


def test_the_zone_is_the_files_else_the_flags_else_the_names(folder):
    noon = "2024-07-01 12:00"
    assert folder.read(ticks(noon)).file.zone == "UTC (assumed)"
    assert folder.read(ticks(noon), zone=BERLIN).times == ["2024-07-01T10:00:00Z"]
    assert folder.read(ticks(noon), "BTCUSD(UTC--6).csv").times == ["2024-07-01T18:00:00Z"]
    assert folder.read("Time Zone:UTC+9\n" + ticks(noon)).times == ["2024-07-01T03:00:00Z"]
    headed = folder.read(ticks(noon, heading="Time(UTC+08:00)"), zone=BERLIN)
    assert headed.times == ["2024-07-01T04:00:00Z"]
    assert "--tz is not used" in headed.warnings
    assert "--tz" in folder.refusal(ticks(noon, heading="Time (IST)"))


@pytest.mark.parametrize("step", [1, -1])
def test_the_hour_that_comes_twice_follows_the_files_direction(folder, step):
    hours = [f"2024-10-27 0{hour}:00" for hour in (0, 1, 2, 2, 3, 4)][::step]
    read = folder.read(ticks(*hours).replace("price", "close"), zone=BERLIN)
    assert [time[11:13] for time in read.times] == ["23", "00", "01", "02", "03", "04"]
    assert [bar.price for bar in read.facts] == [1, 2, 3, 4, 5, 6][::step]


def test_an_hour_that_the_zone_skipped_is_refused(folder):
    assert "check --tz" in folder.refusal(ticks("2024-03-31 02:30"), zone=BERLIN)
