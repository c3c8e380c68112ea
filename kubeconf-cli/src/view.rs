//! `view`.

use std::ffi::OsStr;

use clap::builder::{PossibleValue, StringValueParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Arg, Args, Command};
use kubeconf_core::loading::View;
use kubeconf_core::{Fault, FaultCode, Loaded, Result, gotemplate, host, jsonpath};

use crate::connection::Files;
use crate::global_flags::GlobalFlags;
use crate::output::{self, DocumentFormat};
use crate::usage::Switch;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    files: Files,
    /// Show secrets and embedded data
    #[arg(long, switch = ())]
    raw: bool,
    /// Keep only the current context, with its cluster and user
    #[arg(long, switch = ())]
    minify: bool,
    /// Embed CA, certificate and key files; implies --raw
    #[arg(long, switch = ())]
    flatten: bool,
    /// The context that --minify keeps
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// How to print it; a template follows an =, as in jsonpath='{.current-context}'
    #[arg(short, long, value_name = "FORMAT", value_parser = FormatParser)]
    output: Option<Format>,
    /// The template, or its file, for a format that has no =. Without --output, a Go template
    #[arg(long, allow_hyphen_values = true)]
    template: Option<String>,
    /// With =false, a key that the template does not find is an error
    #[arg(long, switch = (), default_value = "true")]
    allow_missing_template_keys: bool,
    /// Scripts written for kubectl pass this. It can be false only where there is one file
    #[arg(long, hide = true, switch = (), requires_if("false", "kubeconfig"))]
    merge: bool,
    /// A kubeconfig has no such fields
    #[arg(long, hide = true, switch = ())]
    show_managed_fields: bool,
    #[command(flatten)]
    _global: GlobalFlags,
}

#[derive(Clone)]
enum Format {
    Document(DocumentFormat),
    Template { given: String, is_file: bool, language: Language },
}

#[derive(Clone, Copy, PartialEq)]
enum Language {
    JsonPath,
    JsonPathAsJson,
    Go,
}

#[derive(Clone)]
struct FormatParser;

impl TypedValueParser for FormatParser {
    type Value = Format;

    fn parse_ref(
        &self,
        command: &Command,
        argument: Option<&Arg>,
        value: &OsStr,
    ) -> Result<Format, clap::Error> {
        let value = StringValueParser::new().parse_ref(command, argument, value)?;
        let (name, given) = value.split_once('=').unwrap_or((&value, ""));
        let template =
            |is_file, language| Format::Template { given: given.into(), is_file, language };
        Ok(match (&*value.to_lowercase(), name) {
            ("yaml" | "", _) => Format::Document(DocumentFormat::Yaml),
            ("json", _) => Format::Document(DocumentFormat::Json),
            (_, "jsonpath") => template(false, Language::JsonPath),
            (_, "jsonpath-as-json") => template(false, Language::JsonPathAsJson),
            (_, "jsonpath-file") => template(true, Language::JsonPath),
            (_, "go-template" | "template") => template(false, Language::Go),
            (_, "go-template-file" | "templatefile") => template(true, Language::Go),
            _ => {
                let message = "--output is yaml, json, jsonpath=TEMPLATE, jsonpath-as-json=TEMPLATE, \
                    jsonpath-file=FILE, go-template=TEMPLATE or go-template-file=FILE";
                return Err(command.clone().error(ErrorKind::InvalidValue, message));
            }
        })
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        let names = [
            "yaml",
            "json",
            "jsonpath=",
            "jsonpath-as-json=",
            "jsonpath-file=",
            "go-template=",
            "go-template-file=",
        ];
        Some(Box::new(names.into_iter().map(PossibleValue::new)))
    }
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let Self { raw, minify, flatten, context, .. } = self;
        let mut options = View::default().raw(raw).minify(minify).flatten(flatten);
        options.context = context;
        let is_raw = options.shows_secrets();
        if options.context.as_ref().is_some_and(|name| !name.is_empty()) && !minify {
            output::warnings(&["--context has no effect without --minify, as in kubectl".into()]);
        }
        let format = match self.output {
            Some(format) => format,
            None if self.template.as_ref().is_some_and(|template| !template.is_empty()) => {
                Format::Template { given: String::new(), is_file: false, language: Language::Go }
            }
            None => Format::Document(DocumentFormat::Yaml),
        };
        match format {
            Format::Document(format) => {
                let config = self.files.load()?.view(&options)?;
                output::print_unmasked(&format.render(&config)?, |text| {
                    is_raw && config.shows_secret(text)
                })
            }
            Format::Template { given, is_file, language } => {
                let given = match self.template.filter(|template| !template.is_empty()) {
                    Some(_) if !given.is_empty() => {
                        let fault = Fault::new(
                            FaultCode::InvalidValue,
                            "both --output and --template give a template",
                        );
                        return Err(fault.remedy("give only one").into());
                    }
                    template => template.unwrap_or(given),
                };
                let text =
                    if is_file { host::read_argument(given.as_ref())? } else { given.into() };
                let require_keys = !self.allow_missing_template_keys;
                if language == Language::Go {
                    let format =
                        gotemplate::Options::default().require_keys(require_keys).raw(is_raw);
                    let template = gotemplate::Template::parse(text, format)?;
                    return print_go_template(&template, self.files.load()?, &options);
                }
                let as_json = language == Language::JsonPathAsJson;
                let format = jsonpath::Options::default()
                    .as_json(as_json)
                    .require_keys(require_keys)
                    .raw(is_raw);
                let template = jsonpath::Template::parse(text, format)?;
                print_jsonpath(&template, self.files.load()?, &options)
            }
        }
    }
}

fn print_go_template(template: &gotemplate::Template, loaded: &Loaded, view: &View) -> Result<()> {
    if !view.shows_secrets() {
        return output::print(&template.render_masked(loaded, view)?);
    }
    let config = loaded.view(view)?;
    output::print_unmasked(&template.render(&config)?, |text| {
        template.reveals_secret(&config, text)
    })
}

fn print_jsonpath(template: &jsonpath::Template, loaded: &Loaded, view: &View) -> Result<()> {
    if !view.shows_secrets() {
        return output::print(&template.render_masked(loaded, view)?);
    }
    let config = loaded.view(view)?;
    output::print_unmasked(&template.render(&config)?, |text| {
        template.reveals_secret(&config, text)
    })
}
