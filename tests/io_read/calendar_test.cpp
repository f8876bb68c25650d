#include "bayesdyn/io/calendar.hpp"

#include <chrono>
#include <random>

#include "io/hyperslab.hpp"
#include "io/read/file_order.hpp"
#include "support/support.hpp"

namespace bayesdyn {
namespace {

using ::testing::HasSubstr;

TEST(Calendar, AgreesWithTheStandardLibraryOnGregorianDates) {
  const TimeAxis axis = parse_time_axis("days since 1970-1-1", "proleptic_gregorian");
  for (int day = -700'000; day < 700'000; day += 617) {
    const std::chrono::year_month_day date{std::chrono::sys_days{std::chrono::days{day}}};
    const std::string text = fmt::format("{:04}-{:02}-{:02}", int{date.year()},
                                         unsigned{date.month()}, unsigned{date.day()});
    ASSERT_EQ(format_date(axis, day), text);
    ASSERT_EQ(parse_time(axis, text), day);
  }
}

TEST(Calendar, EachCalendarHasItsOwnFebruary) {
  const auto days_to_march = [](const std::string& year, const char* calendar) {
    return parse_time(parse_time_axis("days since " + year + "-01-01", calendar), year + "-03-01");
  };
  EXPECT_EQ(days_to_march("1900", "standard"), 59);
  EXPECT_EQ(days_to_march("1500", "standard"), 60);
  EXPECT_EQ(days_to_march("1900", "julian"), 60);
  EXPECT_EQ(days_to_march("2000", "NOLEAP"), 59);
  EXPECT_EQ(days_to_march("2001", "all_leap"), 60);
  EXPECT_EQ(days_to_march("2001", "360_day"), 60);
  EXPECT_EQ(format_date(parse_time_axis("days since 2000-01-01", "360_day"), 419), "2001-02-30");
  EXPECT_THAT(test::input_error_of([] { parse_time_axis("days since 2001-02-29"); }),
              HasSubstr("no date 2001-02-29"));
}

TEST(Calendar, TheStandardCalendarSkipsTenDaysOf1582) {
  EXPECT_EQ(format_date(parse_time_axis("days since 1582-10-04"), 1), "1582-10-15");
  // The first time of the NCEP reanalysis.
  EXPECT_EQ(format_date(parse_time_axis("hours since 1-1-1 00:00:0.0"), 17'067'072), "1948-01-01");
}

TEST(Calendar, ReadsZonesFractionsAndShortUnits) {
  const TimeAxis axis = parse_time_axis("s since 1992-10-8 15:15:42.5 -6:00");
  EXPECT_EQ(axis.unit, "seconds");
  EXPECT_EQ(format_date(axis, 0.25), "1992-10-08 21:15:42.75");
  EXPECT_EQ(parse_time(axis, "1992-10-08T22:15:43+01:00"), 0.5);
  EXPECT_EQ(parse_time_axis("ms").seconds, 1e-3);
  EXPECT_EQ(parse_time_axis("L/U").unit, "L/U");
  EXPECT_THAT(test::input_error_of([&] { parse_time(axis, "01/02/2024"); }), HasSubstr("neither"));
}

TEST(Hyperslabs, TileAnyRangeInOrder) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<Index> shape(1 + random() % 4);
    for (Index& size : shape) size = 1 + random() % 4;
    const Index total = Hyperslab::whole(shape).size();
    const Index first = random() % total;
    const Index count = random() % (total - first + 1);
    const std::vector<Index> strides = compute_strides(shape);
    const std::vector<Hyperslab> boxes = split_into_hyperslabs(shape, first, count);
    EXPECT_LT(boxes.size(), 2 * shape.size());
    Index next = first;
    for (const Hyperslab& box : boxes) {
      Index start = 0;
      for (std::size_t axis = 0; axis < shape.size(); ++axis)
        start += box.start[axis] * strides[axis];
      for_each_offset(box.count, strides, start, [&](Index entry) { EXPECT_EQ(entry, next++); });
    }
    EXPECT_EQ(next, first + count);
  }
}

TEST(FileOrder, FollowsTheNumbersInNames) {
  using Names = std::vector<std::string>;
  for (const Names& ordered :
       {Names{"1e-05/U", "0.001/U", "0.01/U", "2/U", "10/U"}, Names{"t_-2.nc", "t_-1.nc", "t_3.nc"},
        Names{"a-2.npy", "a-10.npy"}, Names{"v1.1.h5", "v1.2.h5", "v1.10.h5"},
        Names{"2019-12-31", "2020-1-2", "2020-01-10"}}) {
    EXPECT_EQ(reading::sort_paths_numerically({ordered.rbegin(), ordered.rend()}), ordered);
  }
  EXPECT_EQ(reading::sort_paths_numerically({"may", "june"}), (Names{"may", "june"}));
}

}  // namespace
}  // namespace bayesdyn
