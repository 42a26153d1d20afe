#pragma once

#include <complex>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "lab/reports/table.h"

namespace rigloop {

struct Plot {
  struct Series {
    std::string name;
    std::vector<double> y;  // May be shorter than x. A value that is not finite leaves a gap.
    bool dashed = false;
  };

  std::string title;
  std::string x_label;
  std::vector<double> x;
  std::vector<Series> series;
  bool log_x = false;
};

/// Loop gains in the complex plane, about the point -1.
struct NyquistPlot {
  struct Curve {
    std::string name;
    std::vector<std::complex<double>> points;
  };

  std::string title;
  std::vector<Curve> curves;  // Up to two.
};

/// One HTML file that works offline. All that it is given stays text.
class Page {
 public:
  explicit Page(std::string title) : title_(std::move(title)) {}

  void Heading(std::string_view text);
  void Paragraph(std::string_view text);
  void Add(const Table& table);
  /// Side by side, where there is room.
  void Add(const std::vector<Plot>& plots);
  void Add(const NyquistPlot& plot);
  /// Folded away under `summary`.
  void Listing(std::string_view summary, std::string_view text);

  void Write(const std::filesystem::path& path) const;

 private:
  std::string title_;
  std::string body_;
};

/// A script or style sheet that is built in.
std::string_view PageAsset(std::string_view name);

}  // namespace rigloop
