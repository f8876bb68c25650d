#include "io_read/reading.hpp"

namespace bayesdyn::test {
namespace {

TEST_F(TableMpi, InstrumentsAndSolversGiveTheSameTable) {
  for (const char* text : {
           "# Probe 0 (0 0 0)\n# Time\n0 (1 2)\n0.5 (3 4)\n",
           "# Time forces(pressure viscous)\n0\t((1 2))\n0.5\t((3 4))\n",
           "# Probe 0 1\n# Time 0 1\n0 1 2\n0.5 3 4\n",
           "time,U\n0,\"[1, 2]\"\n0.5,\"[3, 4]\"\n",
           "\"report\"\n\"Time Step\" \"a etc..\"\n(\"flow-time\" \"a\" \"b\")\n0 1 "
           "2\n(\"flow-time\" \"a\" \"b\")\n0.5 3 4\n",
           "LabVIEW\t\nDelta_X\t0.5\t0.5\t\n***End_of_Header***\t\t\t\nX_"
           "Value\ta\tb\tComment\n\t1\t2\n\t3\t4\tstop\n",
           "TITLE = \"run\"\nVARIABLES = \"t\"\n\"a\" \"b\"\nZONE I=2\n0 1 2\n0.5 3 4\n",
           "#t a b\n#s m/s -\n0 1 2\n0.5 3 4\n",
           "time,station,remark,a,b\n0,3A,,1,2\n0.5,3A,5 min late,3,4\n",
       }) {
    SCOPED_TRACE(text);
    const Dataset dataset = table(text);
    EXPECT_EQ(values_in(dataset), (Numbers{1, 3, 2, 4}));
    EXPECT_EQ(times_in(dataset), (Numbers{0, 0.5}));
  }
  EXPECT_EQ(table("time,U,p\n0,(1 2 3),4\n").layout.channels, (Paths{"U_x", "U_y", "U_z", "p"}));
  refuses("a,b\n1,2\n3,(4)\n", "'(4)' is not a number");
}

TEST_F(TableMpi, RecurringTextAndIsolatedNinesAreGaps) {
  for (const std::string marker : {"MM", "99.00", "-9.99", "***"}) {
    std::string text = "#YY MM DD hh mm WSPD DPD\n#yr mo dy hr mn m/s sec\n";
    for (int hour = 0; hour < 6; ++hour) {
      text += fmt::format("2019 08 01 {:02} 00 {} {}\n", hour, 95 + hour,
                          hour % 2 == 0 ? marker : std::to_string(hour));
    }
    EXPECT_PRED2(same, values_in(table(text)),
                 (Numbers{95, 96, 97, 98, 99, 100, gap, 1, gap, 3, gap, 5}))
        << marker;
  }
  EXPECT_EQ(values_in(table("valve\n0\n99\n0\n")), (Numbers{0, 99, 0}));
  const char* once = "a,b\n1,2\n3,ERR\n";
  refuses(once, "--missing");
  options.missing_tokens = {"ERR"};
  EXPECT_PRED2(same, values_in(table(once)), (Numbers{1, 3, 2, gap}));
}

TEST_F(TableMpi, AYearByMonthTableIsOneSeries) {
  const std::string titled =
      "Global means\nYear,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec,J-D\n"
      "1999,0,1,2,3,4,5,6,7,8,9,10,11,5.5\n2000,12,13,14,15,16,17,18,19,20,21,22,***,***\n";
  Numbers expected = counting(24);
  expected.back() = gap;
  for (const std::string& text :
       {titled, std::string("1999 2000\n1999 0 1 2 3 4 5 6 7 8 9 10 11\n2000 12 13 14 15 16 17 18 "
                            "19 20 21 22 -1.5\n -1.5\n An index\n")}) {
    const Dataset dataset = table(text);
    EXPECT_PRED2(same, values_in(dataset), expected);
    EXPECT_EQ(dataset.layout.time.units(), "days since 1999-01-01");
    EXPECT_EQ(times_in(dataset)[14], 365 + 31 + 29);
  }
  EXPECT_EQ(values_in(table("Apr,Aug,Dec,Feb,Jan,Jul,Jun,Mar,May,Nov,Oct,Sep,year\n3,7,11,1,0,6,5,"
                            "2,4,10,9,8,1999.0\n")),
            counting(12));
  refuses(titled + "2000,0,1,2,3,4,5,6,7,8,9,10,11,5.5\n", "line 5: '2000' is a repeated year");
  options.columns = {"Jan", "Feb"};
  EXPECT_EQ(values_in(table(titled)), (Numbers{0, 12, 1, 13}));
}

TEST_F(TableMpi, BytesThatAreNotUtf8AreReplaced) {
  EXPECT_EQ(table("time,Gr\366\337e_links\n0,1\n").layout.channels, Paths{"Gr\ufffd\ufffde_links"});
}

TEST_F(TableMpi, SeparateRunsMayObserveDifferentChannels) {
  options.separate_runs = true;
  const Dataset dataset =
      read({write("1.csv", "time,base,a\n0,1,2\n"), write("2.csv", "time,b,Base\n0,3,4\n")});
  EXPECT_EQ(dataset.layout.channels, (Paths{"base", "a", "b"}));
  EXPECT_PRED2(same, values_in(dataset), (Numbers{1, 4, 2, gap, gap, 3}));
}

TEST_F(TableMpi, SnapshotTablesKeepTheirCoordinates) {
  Paths paths;
  for (int t = 0; t < 4; ++t) {
    paths.push_back(write(fmt::format("run{}.vec", t),
                          fmt::format("VARIABLES=\"X mm\", \"Y mm\", \"U m/s\", \"V m/s\", "
                                      "\"area\", \"CHC\", ZONE I=2, F=POINT\n"
                                      "0, 5, {}, {}, 7, 1\n2, 5, {}, {}, 7, {}\n",
                                      t, t + 8, t + 4, t + 12, t == 3 ? -1 : 1)));
  }
  const Dataset dataset = read(paths);
  Numbers expected = counting(16);
  expected[7] = expected[15] = gap;
  EXPECT_PRED2(same, values_in(dataset), expected);
  EXPECT_EQ(dataset.layout.quantities.at(1).name, "V");
  EXPECT_EQ(dataset.layout.quantities.at(1).units, "m/s");
  EXPECT_EQ(gather_coordinate(dataset, "x"), (Numbers{0, 2}));
  options.variables = {"V"};
  options.drop_columns = {"CHC"};
  EXPECT_EQ(values_in(read(paths)), counting(8, 8));
}

TEST_F(TableMpi, SnapshotTablesGiveTheirTimesAndMustShareTheirPoints) {
  const auto write_snapshot = [&](int index, double time, int first_x) {
    return write(
        fmt::format("p.{}.csv", index),
        fmt::format("\"Time\",\"p\",\"Points:0\",\"Points:1\"\n{0},{1},{2},0\n{0},{3},{4},0\n",
                    time, index, first_x, index + 2, 1 - first_x));
  };
  const Dataset dataset = read({write_snapshot(0, 0.5, 0), write_snapshot(1, 0.75, 0)});
  EXPECT_EQ(values_in(dataset), counting(4));
  EXPECT_EQ(times_in(dataset), (Numbers{0.5, 0.75}));
  expect_refusal({write_snapshot(0, 0.5, 0), write_snapshot(1, 0.75, 1)}, "another order");
  // An accelerometer's axes differ between the files.
  EXPECT_EQ(read({write("1.csv", "x,y,z\n1,2,3\n0,5,6\n"), write("2.csv", "x,y,z\n7,8,9\n1,1,1\n")})
                .timeline()
                .size(),
            4);
}

}  // namespace
}  // namespace bayesdyn::test
