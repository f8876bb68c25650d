#include "io_read/reading.hpp"

namespace bayesdyn::test {
namespace {

TEST_F(TableMpi, EveryDialectGivesTheSameTable) {
  for (const char* text : {
           "time,a,b\n0,1.5,-2\n0.5,,1234.5\n1,3,4\n",
           "time,a,b\r\n0,1.5,-2\r\n0.5,NA,1234.5\r\n1,3,4",
           "time,a,b\r0,1.5,-2\r0.5,nan,1234.5\r1,3,4\r",
           "time,a,b\r\r\n0,1.5,-2\r\r\n0.5,null,1234.5\r\r\n1,3,4\r\r\n",
           "\xef\xbb\xbfTime;a;b\n0;1,5;-2\n0,5;#N/A;1.234,5\n1;3;4\n;;\n",
           "#Activity\tcycling\n#Date 10-10\nTIME \ta\tb\n0\t1.5\t-2\n0.5\t\t1234.5\n1\t3\t4\n",
           "Report,,\n,,\ntime,a,b\ns,m,m\n0,1.5,-2\n\n0.5,-,1234.5\n# paused\n1,3,4\n\n",
           "Device: X\nRate,100\n\ntime,a,b,\n0,1.5,-2,\n0.5,,1234.5,\n1,3,4,\n",
           "sep=;\n\"t\";\"a\";\"b\"\n\"0\";\"1.5\";\"-2\"\n0.5;\"\";\"1,234.5\"\n1;3;4\n",
           "Time (s)  a  b\n 0  +1.5  \u22122\n0.5 NaN\t1.2345D3\n1 3. 4e0\n",
           "# t a b\n0 1.5 -2\n0.5 nan 1234.5\n1 3 4\n",
           ",a,remark,b,time\n0,1.5,\"ok, dry\",-2,0\n1,,wet,1234.5,0.5\n2,3,,4,1\n",
           "time, a, b\n1, 3, 4\n0.5, , 1234.5\n0, 1.5, -2\n",
       }) {
    SCOPED_TRACE(text);
    const Dataset dataset = table(text);
    EXPECT_PRED2(same, values_in(dataset), (Numbers{1.5, gap, 3, -2, 1234.5, 4}));
    EXPECT_EQ(times_in(dataset), (Numbers{0, 0.5, 1}));
    EXPECT_EQ(dataset.layout.channels, (Paths{"a", "b"}));
  }
}

TEST_F(TableMpi, ReadsUtf16) {
  const std::u16string text = u"\ufeff\u00b5\tb\r\n1\t2\r\n3\t4\r\n";
  const Dataset dataset = table({reinterpret_cast<const char*>(text.data()), 2 * text.size()});
  EXPECT_EQ(values_in(dataset), (Numbers{1, 3, 2, 4}));
  EXPECT_EQ(dataset.layout.channels, (Paths{"\u00b5", "b"}));
}

TEST_F(TableMpi, WithoutTimesAnEmptyRowIsAMissingSnapshot) {
  const Dataset dataset = table("a,b,c\n,,\n1,2,\n,,\n3,4,\n");
  EXPECT_PRED2(same, values_in(dataset),
               (Numbers{gap, 1, gap, 3, gap, 2, gap, 4, gap, gap, gap, gap}));
  EXPECT_EQ(dataset.layout.time.unit, "samples");
  EXPECT_PRED2(same, values_in(table("x\n1\n\n3\n\n")), (Numbers{1, gap, 3}));
  EXPECT_EQ(values_in(table("1,2,\n3,4,\n")), (Numbers{1, 3, 2, 4}));
}

TEST_F(TableMpi, RowNumbersShowWhereRowsWereRemoved) {
  const Dataset dataset = table(",0,1\n0,1.5,2.5\n1,3.5,4.5\n4,5.5,6.5\n");
  EXPECT_EQ(values_in(dataset), (Numbers{1.5, 3.5, 5.5, 2.5, 4.5, 6.5}));
  EXPECT_EQ(times_in(dataset), (Numbers{0, 1, 4}));
}

TEST_F(TableMpi, AFirstColumnIsTimeOnlyIfItRisesEvenly) {
  std::string rounded;
  std::string growing;
  for (int line = 0; line < 40; ++line) {
    rounded += fmt::format("{:.3f},{}\n", line / 57.0, line % 3);
    growing += fmt::format("{:.6f},{}\n", std::exp(0.002 * line), line % 3);
  }
  EXPECT_EQ(table(rounded).layout.rows(), 1);
  EXPECT_EQ(table(growing).layout.rows(), 2);
  EXPECT_EQ(table("Zeit [s];x\n0;1\n0,7;2\n").layout.time.unit, "seconds");
  EXPECT_EQ(table("step,time,x\n1,0,5\n2,0.5,6\n").layout.channels, Paths{"x"});
  EXPECT_EQ(times_in(table("date,x\n200112,1\n200201,2\n")), (Numbers{0, 31}));
  EXPECT_EQ(table("400,410,420,430,440\n0.1,0.2,0.3,0.4,0.5\n").timeline().size(), 1);
}

TEST_F(TableMpi, ClocksAndCountersAreNotChannels) {
  // A counter, an uneven time, that time again, and a measurement.
  std::string lines;
  std::string newest_first;
  Numbers times;
  for (int line = 1; line <= 9; ++line) {
    const double time = times.emplace_back(line * line);
    lines += fmt::format("{},{},{},{}\n", 10 * line, time, 1e3 * time, line % 2);
    if (line == 4) lines += ",,,\n";
    newest_first.insert(0, fmt::format("{},{},{}\n", time, 1e3 * time, line % 2));
  }
  for (const std::string header : {"Iteration,Time,unix_time,x\n", "Time Step,flow-time,millis,x\n",
                                   "PacketCounter,t,seconds_elapsed,x\n"}) {
    const Dataset dataset = table(header + lines);
    EXPECT_EQ(dataset.layout.channels, Paths{"x"}) << header;
    EXPECT_EQ(times_in(dataset), times);
  }
  EXPECT_EQ(table("time,epoch,x\n" + newest_first).layout.channels, Paths{"x"});
  EXPECT_EQ(table("volume,time,distance,lifetime\n" + lines).layout.rows(), 3);
  EXPECT_EQ(table("year,month,day,mm,dd\n2024,1,1,3,90\n2024,1,2,0,45\n").layout.channels,
            (Paths{"mm", "dd"}));
  EXPECT_EQ(table(",0.5,1.5,7.5\n" + lines).layout.channels, (Paths{"0.5", "1.5", "7.5"}));
  options.columns = {"millis"};
  EXPECT_EQ(table("step,time,millis,x\n" + lines).layout.channels, Paths{"millis"});
}

TEST_F(TableMpi, ABareYearIsNotTakenForANumberOfDays) {
  const char* text = "date,x\n2000-01-01,1\n2003-01-01,2\n2005-01-01,3\n2006-01-01,4\n";
  options.to = "2003";
  refuses(text, "--to 2003 may be a date or a number of days");
  options.to = "2003-12";
  EXPECT_EQ(values_in(table(text)), (Numbers{1, 2}));
  options.to = "2003.0";
  EXPECT_EQ(values_in(table(text)), (Numbers{1, 2, 3}));
}

TEST_F(TableMpi, SeparatesInterleavedTrajectories) {
  const Dataset dataset = table("time,trajectory,x\n0,b,1\n0,7,2\n1,b,3\n2,7.0,4\n3,7,5\n");
  EXPECT_EQ(values_in(dataset), (Numbers{1, 3, 2, 4, 5}));
  EXPECT_EQ(times_in(dataset), (Numbers{0, 1, 0, 2, 3}));
  EXPECT_EQ(dataset.timeline().starts, (std::vector<Index>{0, 2}));
  EXPECT_EQ(dataset.layout.trajectories, (Paths{"b", "7"}));
}

TEST_F(TableMpi, ReadsComplexCells) {
  EXPECT_EQ(values_in<Complex>(table("z\n (1e-01-2e+00j)\n3+4i\n5\n-6j\n")),
            (std::vector<Complex>{{0.1, -2}, {3, 4}, {5, 0}, {0, -6}}));
}

TEST_F(TableMpi, EverySpellingOfDatesGivesTheSameTimes) {
  for (const char* text : {
           "when,x\n2024-01-31 22:00,1\n2024-01-31T23:00:00Z,2\n2024-02-01 02:00+01:00,3\n",
           "when,x\n31/01/2024 22:00,1\n31/01/2024 23:00,2\n01/02/2024 01:00,3\n",
           "when,x\n1/31/24 10:00 PM,1\n1/31/24 11:00 PM,2\n2/1/24 1:00 AM,3\n",
           "Date;Time;x\n31.01.2024;22:00:00;1\n31.01.2024;23:00:00;2\n01.02.2024;01:00:00;3\n",
           "when,x\n31-Jan-2024 22:00,1\n\"Jan 31, 2024 23:00\",2\n1 February 2024 01:00,3\n",
           "date,x\n202401312200,1\n202401312300,2\n202402010100,3\n",
           "year,month,day,time,x\n2024,1,31,22:00,1\n2024,1,31,23:00,2\n2024,2,1,01:00,3\n",
           "date,hour,x\n2024-01-31,22,1\n2024-01-31,23,2\n2024-02-01,1,3\n",
           "YY MM DD hh mm x\n2024 01 31 22 00 1\n2024 01 31 23 00 2\n2024 02 01 01 00 3\n",
           "year,month,day,hour,min,x\n2024,1,31,22,0,1\n2024,1,31,23,0,2\n2024,2,1,1,0,3\n",
           "date,day,x\n2024-01-31 22:00,31,1\n2024-01-31 23:00,31,2\n2024-02-01 01:00,1,3\n",
           ",7.5\n2024-01-31 22:00,1\n2024-01-31 23:00,2\n2024-02-01 01:00,3\n",
           "year,month,day,hour,x\n2024,1,31,22,1\n2024,1,31,23,2\n2024,2,1,1,3\n",
       }) {
    SCOPED_TRACE(text);
    const Dataset dataset = table(text);
    EXPECT_EQ(dataset.layout.time.units(), "hours since 2024-01-31");
    EXPECT_EQ(times_in(dataset), (Numbers{22, 23, 25}));
    EXPECT_EQ(values_in(dataset), (Numbers{1, 2, 3}));
  }
  EXPECT_EQ(times_in(table("time,x\n23:59:59.5,1\n00:00:00,2\n")), (Numbers{86399.5, 86400}));
}

TEST_F(TableMpi, AsksAboutWhatIsAmbiguous) {
  const char* dates = "date,x\n01/02/2024,1\n01/03/2024,2\n";
  refuses(dates, "--date-order");
  options.day_first = true;
  EXPECT_EQ(times_in(table(dates)), (Numbers{0, 29}));
  options.day_first = false;
  EXPECT_EQ(times_in(table(dates)), (Numbers{0, 1}));

  const char* numbers = "a\tb\n1,234\t2\n";
  refuses(numbers, "--decimal");
  refuses("x\n1,5\n2,5\n", "--decimal comma");
  options.decimal_mark = ',';
  EXPECT_EQ(values_in(table(numbers)), (Numbers{1.234, 2}));
  EXPECT_EQ(values_in(table("x\n1,5\n2,5\n")), (Numbers{1.5, 2.5}));
}

TEST_F(TableMpi, NamesTheLineAndColumnOfAFault) {
  refuses("a,b\n1,2\n3,4\n5,6\n7,oops\n", "line 5, column 2 ('b'): 'oops' is not a number");
  refuses("a,b,c\n1,err,err\n1,2,3\n4,5,6\n", "line 2, column 2");
  refuses("x1,2\n3,4\n5,6\n", "line 1, column 1");
  refuses("a,b\n1,2\n\n3,-inf\n", "line 4, column 2 ('b'): '-inf' is infinite");
  refuses("a,b\n1,2\n3,--4\n", "line 3, column 2");
  refuses("a,b\n1,2\n3\n5,6\n", "line 3: 1 cells, but the header has 2");
  refuses("a,b\n1,2\n3,4,5\n5,6\n", "line 3: 3 cells, but the header has 2");
  refuses("1,2\n3,4,5\n6,7,8\n", "line 1: 2 cells");
  refuses("a,b,c\n1,2\n3,4\n", "the header on line 1 has 3");
  refuses("a,b\n1,2 V\n3,4 V\n", "'2 V' is not a number");
  refuses("time,a\n0,1\n,2\n", "line 3, column 1 ('time'): '' is not a time");
  refuses("time,a\n0,1\n1,2\n1,3\n", "line 4: time 1 is repeated");
  refuses("time,a\n2023-02-28,1\n2023-02-29,2\n", "'2023-02-29' is not a date");
  refuses("a,b\nred,green\nblue,red\n", "no numeric columns");
  refuses("a,b\n", "no rows");
  refuses("", "is empty");
  refuses({"1,2\0\n", 5}, "not text");
}

TEST_F(TableMpi, SelectsColumnsAndSnapshots) {
  const char* text = "acc_x,gyro_x,Gyro_y,act\n1,2,3,4\n5,6,7,8\n9,10,11,12\n13,14,15,16\n";
  options.columns = {"gyro_*"};
  options.snapshots = {2, 3};
  EXPECT_EQ(values_in(table(text)), (Numbers{6, 10, 7, 11}));
  options = {};
  options.columns = {"act", "1-2"};
  options.drop_columns = {"gyro_x"};
  options.dt = 0.1;
  options.from = "0.1";
  options.to = "0.3";
  EXPECT_EQ(values_in(table(text)), (Numbers{8, 12, 16, 5, 9, 13}));
  options.from = "7";
  refuses(text, "no snapshot is in the range");
  options.columns = {"mag*"};
  refuses(text, "matches 'mag*'; they are acc_x, gyro_x");
}

TEST_F(TableMpi, KeepsTheUnitAndLargeOriginOfTimes) {
  const char* text = "Time (ms),x\n1700000000000,1\n1700000000010,2\n1700000000030,3\n";
  EXPECT_EQ(table(text).layout.time.unit, "milliseconds");
  options.time_unit = "s";
  const Dataset seconds = table(text);
  EXPECT_EQ(seconds.layout.time.seconds, 1);
  EXPECT_NEAR(seconds.timeline().step(), 0.01, 1e-6);
  options.dt = 2;
  EXPECT_EQ(times_in(table("time,x\n0,1\n1,2\n2,3\n4,4\n")), (Numbers{0, 2, 4, 8}));
}

TEST_F(TableMpi, CustomaryMarkersAreGapsOnlyFarFromTheData) {
  const char* text = "a,b,c\n1,-9999,-9999\n1e20,2,-8000\nNaN,3,9000\n";
  EXPECT_PRED2(same, values_in(table(text)), (Numbers{1, gap, gap, gap, 2, 3, -9999, -8000, 9000}));
  options.guess_missing = false;
  options.missing = {3};
  EXPECT_PRED2(same, values_in(table(text)),
               (Numbers{1, 1e20, gap, -9999, 2, gap, -9999, -8000, 9000}));
}

TEST_F(TableMpi, JoinsASeriesByTimeAndColumnName) {
  const Paths paths{write("a.csv", "time,x,y\n2,5,6\n3,7,8\n"),
                    write("b.csv", "y,time,x\n2,0,1\n4,1,3\n")};
  EXPECT_EQ(values_in(read(paths)), (Numbers{1, 3, 5, 7, 2, 4, 6, 8}));
  const Paths runs{paths[0], write("c.csv", "time,x,y\n2,0,0\n4,0,0\n")};
  expect_refusal(runs, "--separate-runs");
  options.separate_runs = true;
  EXPECT_EQ(read(runs).timeline().starts, (std::vector<Index>{0, 2}));
}

TEST_F(TableMpi, AFileMayBeOneSnapshot) {
  EXPECT_EQ(values_in(read(
                {write("10.txt", "5\n6\n"), write("0.5.txt", "1\n2\n"), write("2.txt", "3\n4\n")})),
            (Numbers{1, 3, 5, 2, 4, 6}));
  expect_refusal({write("s1", "1\n2\n"), write("s2", "3\n4\n"), write("s3", "5\n6\n")}, "unclear");
}

TEST_F(TableMpi, ALongTableCrossesBlocksAndRanksIntact) {
  constexpr Index lines = 30'000;
  const auto value = [](Index line, Index column) { return std::sin(line * 5 + column) * 100; };
  std::string text = "a,b,c,d,e\r\n";
  Numbers expected(5 * lines);
  for (Index line = 0; line < lines; ++line) {
    for (Index column = 0; column < 5; ++column) {
      expected[column * lines + line] = value(line, column);
      text += fmt::format("{}{}", value(line, column),
                          column < 4      ? ","
                          : line % 3 == 0 ? "\r"
                                          : "\r\n");
    }
  }
  EXPECT_TRUE(values_in(table(text)) == expected);
  refuses(text + "1,2,x,4,5", "line 30002, column 3");
}

TEST_F(TableMpi, TheRawGyroscopeRecordCutByOptionsIsThePapersExample) {
  const auto raw = reference_file("HuGaDB_v1_bicycling_01_01.txt");
  if (!raw) GTEST_SKIP() << "BAYESDYN_DATA is not set";
  const Numbers scaled = values_in(read({*reference_file("gyro_true.csv")}));
  options.columns = {"gyro_*"};
  options.snapshots = {901, 1050};
  Numbers counts = values_in(read({*raw}));
  const auto [low, high] = std::ranges::minmax(counts);
  for (double& count : counts) count = 2 * (count - low) / (high - low) - 1;
  EXPECT_THAT(counts, ::testing::Pointwise(::testing::DoubleNear(1e-6), scaled));
}

}  // namespace
}  // namespace bayesdyn::test
