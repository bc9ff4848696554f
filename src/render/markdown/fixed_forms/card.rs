//! What the three tiers share: cards, blocks of evidence, and the reason for having none.

use crate::render::markdown::document::Document;
use crate::render::markdown::{blocks, escape};
use crate::render::sections::findings::why_not_clear;
use crate::report::{Finding, Impact, Report, Tier};
use crate::text::{parsable, whole_code};

/// A finding at its place in its tier.
pub struct RankedFinding<'a, Evidence> {
    tier: Tier,
    pub rank: usize,
    pub icon: &'static str,
    pub finding: &'a Finding<Evidence>,
}

pub const RED: &str = "🔴";
pub const YELLOW: &str = "🟡";
pub const GREEN: &str = "🟢";

/// The findings of a tier, with icons that follow their rank.
pub fn ranked<Evidence>(tier: Tier, findings: &[Finding<Evidence>]) -> Vec<RankedFinding<'_, Evidence>> {
    let mut ranked = Vec::new();
    for (rank, finding) in (1..).zip(findings) {
        let icon = match rank {
            1 => RED,
            2 => YELLOW,
            _ => GREEN,
        };
        ranked.push(RankedFinding { tier, rank, icon, finding });
    }
    ranked
}

impl<Evidence> RankedFinding<'_, Evidence> {
    /// Writes its card. `category` goes in the marker, `impact` is the visible text, and `remark` comes before the link.
    pub fn write_card(&self, document: &mut Document, category: Option<&str>, impact: &str, remark: Option<String>) {
        if self.rank > 1 {
            document.rule();
        }
        document.block(format!("### {}", self.title()));
        document.block(format!("**Insight**: {}", escape::sentence(&self.finding.insight)));
        document.block(format!("**Action**: {}", escape::sentence(&self.finding.action)));
        let category = category.map(|key| format!("category={} ", escape::attribute(key))).unwrap_or_default();
        let Scores { low, mid, high } = Scores::of(self.finding.impact);
        document.block(format!(
            "<!-- impact-begin kind=p_item {category}low={low} mid={mid} high={high} -->\n\
             **Impact**: {impact}\n\
             <!-- impact-end -->"
        ));
        if let Some(remark) = remark {
            document.block(remark);
        }
        let label = match self.tier {
            Tier::Compute => "Compute kernel insights",
            Tier::Fusion => "Kernel fusion insights",
            Tier::System => "System-level insights",
        };
        document.block(format!(
            "→ *See [Detailed Analysis: {label} > P{}](#{}) for details*",
            self.rank,
            self.anchor()
        ));
    }

    pub fn impact_score(&self) -> String {
        format!("impact_score: {}", Scores::of(self.finding.impact).mid)
    }

    /// Writes its block of evidence up to the table. `fields` are the JSON fields that the evidence comes from.
    pub fn open_evidence(&self, document: &mut Document, title_suffix: &str, fields: &[&str]) {
        let (tier, rank) = (self.tier.name(), self.rank);
        document.block(format!(
            "<a id=\"{}\"></a>\n<!-- reasoning-candidate tier={tier} rank={rank} -->\n#### {}{title_suffix}",
            self.anchor(),
            self.title()
        ));
        let own_field = format!("findings.{tier}[{}]", rank - 1);
        let fields: Vec<_> = [own_field.as_str()].iter().chain(fields).map(|field| whole_code(field)).collect();
        document.block(format!(
            "**Identification:** {} (source: `analysis.json` → {})",
            escape::sentence(&self.finding.identification),
            escape::sentence(&fields.join(", "))
        ));
        document.block("**Data:**");
    }

    pub fn write_reasoning_and_resolution(&self, document: &mut Document) {
        document.block(format!("**Reasoning for Slowdown:** {}", escape::sentence(&self.finding.reasoning)));
        document.block(format!("**Resolution:** {}", escape::sentence(&self.finding.resolution)));
    }

    pub fn write_estimate(&self, document: &mut Document, more_bullets: &[String]) {
        let Scores { low, high, .. } = Scores::of(self.finding.impact);
        let more: String = more_bullets.iter().map(|bullet| format!("- {bullet}\n")).collect();
        document.block(format!(
            "**Impact estimate:**\n\
             <!-- impact-begin kind=detail_estimate low={low} high={high} -->\n\
             - Low end impact_score: {low}\n\
             - High end impact_score: {high}\n\
             {more}<!-- impact-end -->"
        ));
    }

    fn title(&self) -> String {
        format!("{} P{}: {}", self.icon, self.rank, escape::sentence(&self.finding.title))
    }

    fn anchor(&self) -> String {
        let letter = if self.tier == Tier::Fusion { 'P' } else { 'p' };
        format!("detailed-analysis-{}-{letter}{}", self.tier.name(), self.rank)
    }
}

/// An impact as markers spell it.
pub struct Scores {
    pub low: String,
    pub mid: String,
    pub high: String,
}

impl Scores {
    pub fn of(impact: Option<Impact>) -> Self {
        let spelt = |score: fn(Impact) -> f64| impact.map_or("null".to_owned(), |impact| parsable(score(impact), 2));
        Self { low: spelt(|impact| impact.low), mid: spelt(|impact| impact.mid), high: spelt(|impact| impact.high) }
    }
}

/// Stands in for the cards of an empty tier. `all_clear` is said only if every check of the tier ran.
pub fn write_empty_tier(document: &mut Document, report: &Report, tier: Tier, all_clear: &str) {
    match why_not_clear(report, tier) {
        Some(reasons) => blocks::write(document, report, &reasons),
        None => document.block(all_clear),
    }
}
