#include <chrono>

#include "bayesdyn/io/calendar.hpp"
#include "io_read/reading.hpp"

namespace bayesdyn::test {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using namespace std::chrono_literals;

Paths list_dates(const Dataset& dataset) {
  Paths dates;
  for (const double time : times_in(dataset))
    dates.push_back(format_date(dataset.layout.time, time));
  return dates;
}

std::string make_table(const std::string& header, const Numbers& times) {
  std::string text = header;
  for (Index line = 0; const double time : times) text += fmt::format("{},{}\n", time, line++ % 3);
  return text;
}

Numbers concatenate(Numbers first, const Numbers& second) {
  first.append_range(second);
  return first;
}

TEST_F(TableMpi, PackedDatesEqualTheStandardLibrarysDates) {
  const std::chrono::sys_seconds start = std::chrono::sys_days(2023y / 12 / 20);
  for (const auto& [format, step] : {std::pair<std::string, std::chrono::seconds>("%Y%m%d", 24h),
                                     {"%y%m%d", 24h},
                                     {"%Y%j", 24h},
                                     {"%y%j", 24h},
                                     {"%d%m%Y", 24h},
                                     {"%m%d%y", 24h},
                                     {"%Y%m%d%H", 6h},
                                     {"%Y%m%d%H%M", 10min},
                                     {"%y%m%d%H%M", 50min},
                                     {"%Y%m%d%H%M%S", 7s},
                                     {"%Y%m%d.%H%M%S", 90min}}) {
    std::string text = "date,x\n";
    Paths expected;
    for (int line = 0; line < 60; ++line) {
      if (line % 17 == 16) continue;
      const auto time = start + line * step;
      text += std::vformat("{:" + format + "},1\n", std::make_format_args(time));
      const std::string date = std::format("{:%F %T}", time);
      expected.push_back(date.ends_with("00:00:00") ? date.substr(0, 10) : date);
    }
    EXPECT_EQ(list_dates(table(text)), expected) << format;
  }
}

TEST_F(TableMpi, PackedClocksAreSeconds) {
  EXPECT_EQ(times_in(table(make_table("time,x\n", {235958, 235959, 0, 1, 2}))), counting(5, 86398));
  EXPECT_EQ(times_in(table(make_table("time,x\n", {930, 945, 1000, 1015}))),
            (Numbers{34200, 35100, 36000, 36900}));
  EXPECT_EQ(list_dates(table("date,time,x\n20240131,2330,1\n20240201,0,2\n20240203,30,3\n")),
            (Paths{"2024-01-31 23:30:00", "2024-02-01", "2024-02-03 00:30:00"}));
}

TEST_F(TableMpi, PlainNumbersThatLookPackedStayPlain) {
  for (const Numbers& times :
       {Numbers{0, 50, 100, 150, 200, 250}, Numbers{0, 100, 200, 300},
        Numbers{3, 17, 140, 155, 230}, concatenate(counting(50), counting(50, 100)),
        counting(300, 199'001), Numbers{1990.01, 1990.02, 1990.03}}) {
    EXPECT_EQ(times_in(table(make_table("time,x\n", times))), times);
  }
  EXPECT_EQ(list_dates(table("date,x\n45292,1\n45293,2\n")), (Paths{"2024-01-01", "2024-01-02"}));
}

TEST_F(TableMpi, AmbiguousPackedTimesNeedTheirFormat) {
  Numbers packed;
  Numbers seconds;
  for (int line = 0; line < 30; ++line) {
    const int time = 36'000 + 7 * line * line * line / 10 + line;
    seconds.push_back(time);
    const int digits = time / 3600 * 10'000 + time / 60 % 60 * 100 + time % 60;
    packed.push_back(digits);
  }
  const std::string text = make_table("time,x\n", packed);
  refuses(text, "column 1 ('time')");
  options.time_format = "hhmmss";
  EXPECT_EQ(times_in(table(text)), seconds);
  options.time_format = "number";
  EXPECT_EQ(times_in(table(text)), packed);
  options.time_format = "YYYYMM";
  refuses(text, "100000 is not a valid YYYYMM");
  options.time_format = "soon";
  refuses(text, "--time-format must be");
}

TEST_F(TableMpi, DatePartsNeedNoHeader) {
  std::string text;
  for (int month = 1; month <= 12; ++month)
    text += fmt::format("1990 {} {:.3f} {}\n", month, 1990 + (month - 0.5) / 12, month % 2);
  const Dataset dataset = table(text);
  EXPECT_EQ(dataset.layout.rows(), 1);
  EXPECT_EQ(list_dates(dataset).back(), "1990-12-01");
  EXPECT_EQ(list_dates(table("year,doy,hour,x\n2024,60,23,1\n2024,61,0,2\n")),
            (Paths{"2024-02-29 23:00:00", "2024-03-01"}));
  EXPECT_EQ(list_dates(table("YY MM DD hh x\n98 01 31 23 1\n98 02 01 00 2\n")),
            (Paths{"1998-01-31 23:00:00", "1998-02-01"}));
}

TEST_F(TableMpi, ARisingColumnIsTimeOrIsNamedInANote) {
  Numbers irregular;
  std::string smooth = "volume,x\n";
  std::string last = "x,MJD\n";
  for (int line = 0; line < 40; ++line) {
    irregular.push_back(line + 0.9 * (line * line % 7) / 7);
    smooth += fmt::format("{},{}\n", std::exp(0.1 * line), line % 3);
    last += fmt::format("{},{}\n", line % 3, irregular.back());
  }
  EXPECT_EQ(times_in(table(make_table("Zeitpunkt,x\n", irregular))), irregular);
  EXPECT_EQ(times_in(table(last)), irregular);
  EXPECT_EQ(table(last).layout.time.unit, "days");
  EXPECT_THAT(table(smooth).notes, Contains(HasSubstr("('volume') only rises, and is fitted")));
}

TEST_F(TableMpi, UnsortedLinesAreSorted) {
  const Dataset shuffled = table("time,a\n0,1\n1,2\n0.5,3\n");
  EXPECT_EQ(values_in(shuffled), (Numbers{1, 3, 2}));
  EXPECT_THAT(shuffled.notes, Contains(HasSubstr("sorted")));
  EXPECT_EQ(times_in(table(make_table("time,x\n", concatenate(counting(20, 10), counting(10))))),
            counting(30));
  Numbers late_line = counting(30);
  std::ranges::rotate(std::span(late_line).subspan(10, 6),
                      std::span(late_line).subspan(10, 6).begin() + 1);
  EXPECT_EQ(times_in(table(make_table("time,x\n", late_line))), counting(30));
}

TEST_F(TableMpi, TheLaterOfOverlappingRestartsWins) {
  const auto make_lines = [](const Numbers& times, int value) {
    std::string text = "time,x\n";
    for (const double time : times) text += fmt::format("{},{}\n", time, value);
    return text;
  };
  // With a fixed step, and with one that makes the restart miss the earlier times.
  for (const double restart : {15.0, 14.5}) {
    const std::string first = make_lines(counting(20), 1);
    const std::string second = make_lines(counting(10, restart), 2);
    for (const Paths& paths :
         {Paths{write("joined.csv", first + second)},
          Paths{write("0.csv", first), write("15.csv", second), write("25.csv", "# Time x\n")}}) {
      const Dataset dataset = read(paths);
      EXPECT_EQ(times_in(dataset), concatenate(counting(15), counting(10, restart)));
      EXPECT_EQ(values_in(dataset), concatenate(Numbers(15, 1), Numbers(10, 2)));
      EXPECT_THAT(dataset.notes, Contains(HasSubstr("replace 5 earlier")));
    }
  }
}

TEST_F(TableMpi, ResetClocksAndSeparateRunsAreNotRestarts) {
  refuses(make_table("time,x\n", concatenate(counting(20), counting(20))), "is repeated");
  refuses(make_table("time,x\n", concatenate(counting(20), counting(20, 3))), "is repeated");
  expect_refusal({write("a.csv", make_table("time,x\n", counting(20))),
                  write("b.csv", make_table("time,x\n", counting(20, 2.5)))},
                 "--separate-runs");
  refuses(make_table("time,x\n", concatenate(counting(20, 346), counting(20, 1))), "wraps around");
  std::string text = "time,x\n";
  for (int line = 0; line < 20; ++line) {
    const int minutes = 15 * (line < 12 ? line : line - 4);
    text += fmt::format("2024-10-27 {:02}:{:02},1\n", minutes / 60, minutes % 60);
  }
  refuses(text, "summer time");
}

class TimeAxisMpi : public ArrayMpi {
 protected:
  std::string write_times(const std::string& name, const Numbers& times, const std::string& units,
                          const std::string& calendar = "standard") {
    return netcdf_file(name, {{"date", std::ssize(times)}}, [&](const netcdf::File& file) {
      const netcdf::Variable variable = add(file, "date", {"date"}, times);
      variable.set("units", units);
      variable.set("calendar", calendar);
      add(file, "u", {"date"}, counting(std::ssize(times)));
    });
  }
};

TEST_F(TimeAxisMpi, PackedDatesFollowTheirUnits) {
  const Paths months{"1999-12-01", "2000-01-01", "2000-02-01"};
  for (const char* units : {"YYYYMM", "month as %Y%m.%f", ""}) {
    EXPECT_EQ(list_dates(read({write_times("a.nc", {199912, 200001, 200002}, units)})), months)
        << units;
  }
  EXPECT_EQ(list_dates(
                read({write_times("a.nc", {20000230.5, 20000301}, "day as %Y%m%d.%f", "360_day")})),
            (Paths{"2000-02-30 12:00:00", "2000-03-01"}));
  EXPECT_EQ(list_dates(read({write_times("b.nc", {20000101, 20000102}, ""),
                             write_times("a.nc", {19991230, 19991231}, "")})),
            (Paths{"1999-12-30", "1999-12-31", "2000-01-01", "2000-01-02"}));
  EXPECT_EQ(list_dates(read({sample("deflated.npz")})).back(), "2024-02-29 12:00:00");
  EXPECT_EQ(list_dates(read({sample("text_times.nc")})).back(), "2024-02-29 09:00:00");
}

TEST_F(TimeAxisMpi, MonthsAreThoseOfTheCalendar) {
  const std::string path = write_times("a.nc", counting(120), "months since 1979-01-15");
  options.from = "1980-01";
  options.to = "1981-12";
  EXPECT_EQ(times_in(read({path})), counting(24, 12));
  EXPECT_EQ(list_dates(read({path}))[2], "1980-03-15");
  options = {};
  options.time_unit = "days";
  EXPECT_EQ(times_in(read({path}))[14], 365 + 31 + 29);
  options = {};
  EXPECT_EQ(times_in(read({write_times("a.nc", {0.5, 1.5}, "months since 1960-01-01", "360"),
                           write_times("b.nc", {0.5}, "months since 1964-01-01", "360")})),
            (Numbers{0.5, 1.5, 48.5}));
}

TEST_F(TimeAxisMpi, WhatIsNotUnderstoodIsRefusedByName) {
  expect_refusal({write_times("a.nc", {0, 1}, "days since 2000-01-01", "martian")},
                 "calendar 'martian'");
  expect_refusal({write_times("a.nc", {0, 1}, "sols since 2000-01-01")}, "unit 'sols'");
  expect_refusal({write_times("a.nc", {0, 1}, "week as %G%V")}, "format 'week as %G%V'");
  expect_refusal({write_times("a.nc", {0, 1}, "s since launch"),
                  write_times("b.nc", {2, 3}, "s since landing")},
                 "s since landing");
  const Paths paths{write_times("a.nc", {0, 1}, "days since week 3 of 2000")};
  expect_refusal(paths, "epoch 'week 3 of 2000'");
  options.time_format = "number";
  EXPECT_EQ(read(paths).layout.time.units(), "days");
}

}  // namespace
}  // namespace bayesdyn::test
