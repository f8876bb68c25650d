#pragma once

#include "bayesdyn/io/dataset.hpp"
#include "report/json.hpp"
#include "report/text.hpp"

namespace bayesdyn {

enum class Verdict { good, caution, bad };

/// A self-contained HTML page, built from top to bottom. All text is escaped.
class Page {
 public:
  Page(std::string title, std::string_view subtitle);

  void verdict(Verdict level, std::string_view headline, const std::vector<std::string>& sentences);
  void section(std::string_view heading, std::string_view explanation = {});
  void table(const TextTable& table);
  /// Side by side, `across` to a line. assets/report.js describes a figure's members.
  void figures(const std::vector<Json>& figures, int across);
  void listing(std::string_view text);

  [[nodiscard]] std::string html() const;

 private:
  std::string title_;
  std::string body_;
  Json figures_ = Json::array();
};

/// The values, rounded to what a plot of their range can show.
Json plot_values(const RealVector& values);

/// The member "x" of a figure over time, with dates if the axis has them.
Json time_axis_of(const TimeAxis& axis, double first, double last);

/// A figure of a mean within a band, over time. Points may be added as its member "data".
Json band_figure(const std::string& title, const TimeAxis& axis, const RealVector& times,
                 const RealVector& mean, const RealVector& lower, const RealVector& upper);

}  // namespace bayesdyn
